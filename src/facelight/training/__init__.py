"""The light-embedding paper's network, its losses, its training and its export."""

"""Files and colour."""

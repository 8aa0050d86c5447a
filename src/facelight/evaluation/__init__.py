"""Recognition and relighting, measured on real photos under known lights."""

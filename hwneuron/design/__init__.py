"""The frozen description of a datapath, as plain data."""

"""One module for each command, holding a click `command`. Heavy imports stay inside it."""

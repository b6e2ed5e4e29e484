"""Float networks, from other frameworks' files and objects."""

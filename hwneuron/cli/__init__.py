"""The command line. It parses and presents, and does no arithmetic."""

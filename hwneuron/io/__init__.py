"""Models, data and designs on disk."""

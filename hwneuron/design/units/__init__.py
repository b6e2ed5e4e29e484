"""The schemes that activation units are built by."""

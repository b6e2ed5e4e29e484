"""The teaching lab."""

"""Runs a description: proves ranges, picks a path, packs weights."""

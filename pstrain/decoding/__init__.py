"""Decode recordings with PocketSphinx, and count the errors."""

"""Recognise speech with PocketSphinx, and count the errors."""

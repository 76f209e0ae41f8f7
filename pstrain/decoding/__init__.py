"""Recognise speech with PocketSphinx, make the files that it needs, and count the errors."""

"""Align a corpus with a finished model."""

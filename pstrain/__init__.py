"""Train, adapt and use PocketSphinx acoustic models."""

__version__ = "0.1.0"

"""Score pronunciation with a finished model."""

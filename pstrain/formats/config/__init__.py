"""Files of settings, and records in JSON."""

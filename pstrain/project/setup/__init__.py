"""Make a project from the user's corpus and dictionaries, and keep it up to date."""

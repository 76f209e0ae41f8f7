"""A project's settings, and the rules that fill those that the user leaves open."""

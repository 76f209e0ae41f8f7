"""A project's settings, and the rules that choose values for those that the user leaves unset."""

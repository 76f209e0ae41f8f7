"""Read audio from files and streams, in any common format."""

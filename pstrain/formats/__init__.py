"""One module for each file format, reader and writer together."""

"""The times of words and phones, and the files that they are written to."""

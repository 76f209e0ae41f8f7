"""One module for each console script: flag table, read, call, write."""

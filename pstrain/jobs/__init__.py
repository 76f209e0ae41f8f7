"""One module for each job of the pstrain command. The Python API exports these functions."""

"""Compiled kernels. Their sources are in pyx/."""

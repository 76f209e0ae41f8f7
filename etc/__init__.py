"""Data that ships inside the package, as pstrain.etc."""

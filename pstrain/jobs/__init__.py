"""The Python functions that do the work of the subcommands of `pstrain`, such as `align`.

The package `pstrain` exports these functions as its Python API.
"""

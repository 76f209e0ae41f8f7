"""The programs that replace SphinxTrain's, one module for each.

A module holds the program's flag table and a `run` function, which reads the inputs, calls the
library and writes the outputs. The module's docstring is the program's help text.
"""

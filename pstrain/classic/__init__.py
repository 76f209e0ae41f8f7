"""Train a classic project, which is one that has SphinxTrain's settings, folders and stages.

This package implements the command `sphinxtrain`. It reads etc/sphinx_train.cfg, and runs the steps
of `pstrain.steps` in SphinxTrain's order.
"""

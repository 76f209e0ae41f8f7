"""The steps of training, such as extracting features, running Baum-Welch and tying states.

Two drivers put these steps in order: `pstrain train` for a YAML project, and `sphinxtrain run` for
a SphinxTrain project. A step takes a `Run`, which skips the work if its outputs are up to date.
"""

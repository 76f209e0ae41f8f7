"""The steps of training, such as extracting features, Baum-Welch and tying states.

Two commands put these steps in order: `pstrain train` for a project that is configured in YAML, and
`sphinxtrain run` for a SphinxTrain project. Each step takes a `Run` object, which skips the step's
work if the step's output files are up to date.
"""

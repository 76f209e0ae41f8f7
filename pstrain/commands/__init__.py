"""The command lines of the two drivers, pstrain and sphinxtrain."""

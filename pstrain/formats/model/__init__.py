"""The files of an acoustic model, and the intermediate files of its training."""

"""The files of an acoustic model, and those that training makes on the way."""

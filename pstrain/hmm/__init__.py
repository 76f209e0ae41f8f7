"""Hidden Markov models: their making, training and search."""

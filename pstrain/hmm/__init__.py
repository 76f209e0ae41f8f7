"""Hidden Markov models (HMMs): reading them, Baum-Welch training and forced alignment."""

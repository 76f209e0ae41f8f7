"""The front end: compute cepstra from audio, and feature vectors from cepstra."""

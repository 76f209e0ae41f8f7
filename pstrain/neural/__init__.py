"""The neural phoneme embedder, which gives phone posteriors for pronunciation scoring.

An embedder is a pretrained speech encoder with a small trained head on top. Every module here
except `symbols` and `health` needs the libraries of the `neural` extra.
"""

"""The neural phoneme embedder, which gives phone posteriors for pronunciation scoring.

An embedder is a pretrained speech encoder followed by a small trained output layer, called its
head. Every module here except `symbols` and `health` needs the optional libraries of
`pstrain[neural]`.
"""

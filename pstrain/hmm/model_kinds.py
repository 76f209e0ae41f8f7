"""The names of the three kinds of acoustic model, which differ in how senones share Gaussians.

They are kept apart from the model itself so that programs can use them without loading numpy.
"""

CONTINUOUS = ".cont."  # each senone has its own codebook of Gaussians
SEMI = ".semi."  # semi-continuous: all senones share one codebook
PTM = ".ptm."  # phonetically tied mixtures: the senones of a base phone share a codebook
KINDS = (CONTINUOUS, SEMI, PTM)

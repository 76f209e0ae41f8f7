"""The kinds of model: with a codebook for each senone, one in all, or one for each phone."""

CONTINUOUS, SEMI, PTM = KINDS = ".cont.", ".semi.", ".ptm."

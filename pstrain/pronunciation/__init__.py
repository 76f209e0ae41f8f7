"""Score the pronunciation of each phone with a trained acoustic model.

`evidence` aligns the speech and computes the model's phone posteriors. `features` computes measures
of each phone, such as its posterior, duration and level. `calibration` predicts from those measures
the score that a human rater would give.
"""

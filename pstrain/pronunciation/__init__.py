"""Score the pronunciation of each phone with a trained acoustic model.

`evidence` aligns the speech and gathers the model's posteriors. `features` turns them into measures
of each phone, and `calibration` turns the measures into scores.
"""

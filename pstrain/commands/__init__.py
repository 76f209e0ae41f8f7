"""The command-line interfaces of `pstrain`, `sphinxtrain` and `pocketsphinx_mdef_convert`."""

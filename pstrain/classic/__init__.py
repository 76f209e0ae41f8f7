"""Projects laid out for SphinxTrain: its settings, its folders and its stages."""

"""Files that describe speech frame by frame: features, and alignments (segmentations)."""

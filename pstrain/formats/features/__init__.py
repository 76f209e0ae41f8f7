"""Files with a value for each frame: features and segmentations."""

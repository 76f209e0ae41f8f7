"""Read and write files of settings, and JSON files that store a dataclass."""

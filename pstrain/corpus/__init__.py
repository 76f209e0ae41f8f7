"""Read, check and split a speech corpus: recordings with their transcripts."""

"""Find the utterances of a corpus whose text does not fit their speech."""

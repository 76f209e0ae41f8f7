"""Find the utterances of a corpus whose text does not fit their speech.

`corpus_screening` judges a corpus as a whole. `utterance_screening` is for a corpus that is too
small for that.
"""

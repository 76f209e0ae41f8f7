"""Align recordings of any length with imperfect texts, using a trained acoustic model.

`text_aligner` is the entry point for one recording, and `corpus_alignment` for a corpus. A coarse
search (`anchors`) finds roughly where each word is, and `verification` rejects the parts of the
recording whose text is wrong. The recording is then divided (`segmentation`), each segment gets a
Viterbi search (`recording_search`), and the phone boundaries are refined (`boundaries`).
"""

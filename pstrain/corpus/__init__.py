"""Utterances, their words and their features."""

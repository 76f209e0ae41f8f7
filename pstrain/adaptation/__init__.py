"""Adapt a model to a speaker or a channel."""

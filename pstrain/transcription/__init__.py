"""Recognise recordings and streams of any length."""

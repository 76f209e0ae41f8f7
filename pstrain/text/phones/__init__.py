"""Phones of another language: reading IPA, and mapping it to the phones of an acoustic model."""

"""Words: tokens, dictionaries and language models."""

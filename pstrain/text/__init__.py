"""Written words: tokenising, pronunciation dictionaries, G2P and n-gram language models."""

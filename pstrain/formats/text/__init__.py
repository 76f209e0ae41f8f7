"""Text files: lists, tables, dictionaries, grammars and language models."""

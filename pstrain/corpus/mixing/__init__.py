"""The parts of `pstrain mix`, which builds one corpus from several. See docs/corpora.md."""

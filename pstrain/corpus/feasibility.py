"""An old name, until its caller imports it from its new place."""

from pstrain.text.lexicon import is_utf8

__all__ = ["is_utf8"]

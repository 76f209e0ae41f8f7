"""Build one corpus from several. docs/corpora.md describes the recipe."""

from pstrain.corpus.mixing.blend import mix
from pstrain.corpus.mixing.recipe import HeldOutShares, MixSource, Recipe, read_recipe
from pstrain.corpus.mixing.report import Amount, Report

__all__ = ["Amount", "HeldOutShares", "MixSource", "Recipe", "Report", "mix", "read_recipe"]

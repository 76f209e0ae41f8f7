"""Build one corpus from several. docs/corpora.md describes the recipe."""

from pstrain.mixing.blend import mix
from pstrain.mixing.recipe import Recipe, Source, Split, read_recipe
from pstrain.mixing.report import Amount, Report

__all__ = ["Amount", "Recipe", "Report", "Source", "Split", "mix", "read_recipe"]

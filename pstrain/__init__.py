"""Train, adapt and use PocketSphinx acoustic models.

The functions here do the jobs of the pstrain command's subcommands:

    import pstrain
    made = pstrain.train("my-model", audio="wav", transcription="text.txt", dictionary="en-us")
    print(made.model, made.scores.words)
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Every program imports this package, so the names are imported only when they are used.
_EXPORTS = {
    "pstrain.errors": ("InputError",),
    "pstrain.project.api": (
        *("train", "setup", "validate", "split", "features", "build", "test", "package", "report"),
    ),
    "pstrain.adaptation.adapting": ("adapt",),
    "pstrain.alignment.aligning": ("align",),
    "pstrain.pronunciation.goodness": ("PhoneScorer",),
    "pstrain.pronunciation.assessment": ("gop",),
}

if TYPE_CHECKING:
    from pstrain.adaptation.adapting import adapt as adapt
    from pstrain.alignment.aligning import align as align
    from pstrain.errors import InputError as InputError
    from pstrain.project.api import build as build
    from pstrain.project.api import features as features
    from pstrain.project.api import package as package
    from pstrain.project.api import report as report
    from pstrain.project.api import setup as setup
    from pstrain.project.api import split as split
    from pstrain.project.api import test as test
    from pstrain.project.api import train as train
    from pstrain.project.api import validate as validate
    from pstrain.pronunciation.assessment import gop as gop
else:

    def __getattr__(name):
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module 'pstrain' has no attribute '{name}'")

    def __dir__():
        return sorted([*globals(), *(name for names in _EXPORTS.values() for name in names)])

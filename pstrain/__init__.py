"""Train, adapt and use PocketSphinx acoustic models.

AcousticModel, Corpus and Recognizer work on arrays. The functions do the jobs of the pstrain
command's subcommands:

    import pstrain
    package = pstrain.train("my-model", audio="wav", transcription="text.txt", dictionary="en-us")
    model = pstrain.AcousticModel.load(package.model)
"""

import importlib

__version__ = "0.3.0"
TYPE_CHECKING = False  # checkers take it as true; importing typing would slow every start

# Every program imports this package, so each name is imported only when it is used.
_EXPORTS = {
    "errors": ("InputError",),
    "model": ("AcousticModel",),
    "corpus.corpus": ("Corpus",),
    "corpus.utterance": ("Utterance",),
    "corpus.mixing": ("mix",),
    "corpus.fetching": ("fetch",),
    "decoding.recognizer": ("Recognizer",),
    "decoding.comparing": ("score",),
    "decoding.pronouncing": ("g2p",),
    "decoding.modelling": ("lm",),
    "adaptation.adapting": ("adapt",),
    "alignment.aligning": ("align",),
    "alignment.segmenting": ("segment",),
    "transcription.transcribing": ("transcribe",),
    "pronunciation.assessment": ("gop",),
    "pronunciation.embedder_training": ("train_embedder",),
    "pronunciation.goodness": ("PhoneScorer",),
    "project.demo": ("demo",),
    "project.api": (
        *("train", "setup", "validate", "split", "features", "build", "test", "package", "report"),
    ),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from pstrain.adaptation.adapting import adapt as adapt
    from pstrain.alignment.aligning import align as align
    from pstrain.alignment.segmenting import segment as segment
    from pstrain.corpus.corpus import Corpus as Corpus
    from pstrain.corpus.fetching import fetch as fetch
    from pstrain.corpus.mixing import mix as mix
    from pstrain.corpus.utterance import Utterance as Utterance
    from pstrain.decoding.comparing import score as score
    from pstrain.decoding.modelling import lm as lm
    from pstrain.decoding.pronouncing import g2p as g2p
    from pstrain.decoding.recognizer import Recognizer as Recognizer
    from pstrain.errors import InputError as InputError
    from pstrain.model import AcousticModel as AcousticModel
    from pstrain.project.api import build as build
    from pstrain.project.api import features as features
    from pstrain.project.api import package as package
    from pstrain.project.api import report as report
    from pstrain.project.api import setup as setup
    from pstrain.project.api import split as split
    from pstrain.project.api import test as test
    from pstrain.project.api import train as train
    from pstrain.project.api import validate as validate
    from pstrain.project.demo import demo as demo
    from pstrain.pronunciation.assessment import gop as gop
    from pstrain.pronunciation.embedder_training import train_embedder as train_embedder
    from pstrain.pronunciation.goodness import PhoneScorer as PhoneScorer
    from pstrain.transcription.transcribing import transcribe as transcribe
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'pstrain' has no attribute '{name}'")
        return getattr(importlib.import_module(f"pstrain.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_HOMES})

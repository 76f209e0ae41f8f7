"""Train, adapt and use PocketSphinx acoustic models.

The classes AcousticModel, Corpus, Recognizer and PronunciationScorer work with NumPy arrays. Each
function does the same work as the subcommand of `pstrain` that has its name:

    import pstrain
    package = pstrain.train("my-model", audio="wav", transcription="text.txt", dictionary="en-us")
    model = pstrain.AcousticModel.load(package.model)
"""

import importlib
import sys

if sys.platform == "win32":
    raise ImportError("On Windows, pstrain needs WSL. Run `wsl --install`, and install it there.")

__version__ = "0.3.0"
TYPE_CHECKING = False  # checkers take it as true; importing typing would slow every start

# Every program imports this package, so each name is imported only when it is used.
_EXPORTS = {
    "errors": ("InputError",),
    "model": ("AcousticModel",),
    "corpus.corpus": ("Corpus",),
    "corpus.utterance": ("Utterance",),
    "jobs.mix": ("mix",),
    "jobs.fetch": ("fetch",),
    "decoding.recognizer": ("Recognizer",),
    "jobs.score": ("score",),
    "jobs.g2p": ("g2p",),
    "jobs.lm": ("lm",),
    "jobs.adapt": ("adapt",),
    "jobs.align": ("align",),
    "jobs.segment": ("segment",),
    "jobs.transcribe": ("transcribe",),
    "jobs.gop": ("gop",),
    "jobs.pronunciation_scorer": ("PronunciationScorer",),
    "jobs.train_embedder": ("train_embedder",),
    "pronunciation.goodness": ("PhoneScorer",),
    "jobs.demo": ("demo",),
    "jobs.train": (
        *("train", "setup", "validate", "split", "features", "build", "test", "package", "report"),
    ),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from pstrain.corpus.corpus import Corpus as Corpus
    from pstrain.corpus.utterance import Utterance as Utterance
    from pstrain.decoding.recognizer import Recognizer as Recognizer
    from pstrain.errors import InputError as InputError
    from pstrain.jobs.adapt import adapt as adapt
    from pstrain.jobs.align import align as align
    from pstrain.jobs.demo import demo as demo
    from pstrain.jobs.fetch import fetch as fetch
    from pstrain.jobs.g2p import g2p as g2p
    from pstrain.jobs.gop import gop as gop
    from pstrain.jobs.lm import lm as lm
    from pstrain.jobs.mix import mix as mix
    from pstrain.jobs.pronunciation_scorer import PronunciationScorer as PronunciationScorer
    from pstrain.jobs.score import score as score
    from pstrain.jobs.segment import segment as segment
    from pstrain.jobs.train import build as build
    from pstrain.jobs.train import features as features
    from pstrain.jobs.train import package as package
    from pstrain.jobs.train import report as report
    from pstrain.jobs.train import setup as setup
    from pstrain.jobs.train import split as split
    from pstrain.jobs.train import test as test
    from pstrain.jobs.train import train as train
    from pstrain.jobs.train import validate as validate
    from pstrain.jobs.train_embedder import train_embedder as train_embedder
    from pstrain.jobs.transcribe import transcribe as transcribe
    from pstrain.model import AcousticModel as AcousticModel
    from pstrain.pronunciation.goodness import PhoneScorer as PhoneScorer
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'pstrain' has no attribute '{name}'")
        return getattr(importlib.import_module(f"pstrain.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_HOMES})

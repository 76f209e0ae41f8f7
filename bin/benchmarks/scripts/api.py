"""Usage: api.py CALL FOLDER. Make one call of pstrain's Python API for each utterance of FOLDER."""

import sys
from pathlib import Path

import pstrain

RATE = 16000


def caller(name: str):
    """Load what the call needs, and return a function of an utterance's samples and text."""
    if name == "transcribe":
        recognizer = pstrain.Recognizer("en-us")
        return lambda samples, _: recognizer.transcribe(samples, RATE)
    if name in ("score", "score-with-embedder"):
        scorer = pstrain.PronunciationScorer("en-us", None if name == "score" else "en-us")
        return lambda samples, text: scorer.score(samples, RATE, text)
    model = pstrain.AcousticModel.load("en-us")
    return {
        "features": lambda samples, _: model.features(samples, RATE),
        "log-likelihoods": lambda samples, _: model.log_likelihoods(model.features(samples, RATE)),
        "align": lambda samples, text: model.align(samples, RATE, text),
    }[name]


def main(name: str, folder: Path) -> None:
    corpus = pstrain.Corpus.read(folder / "wav", folder / "text.txt")
    if name == "validate":
        corpus.validate("en-us")
        return
    call = caller(name)
    for utterance in corpus:
        call(utterance.samples(RATE), utterance.text)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

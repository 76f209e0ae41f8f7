"""Long recordings with known truth, joined from the demo corpus's sentences."""

import itertools

import numpy as np
import soundfile

from pstrain import Corpus

RATE = 16000


def sentences(demo, voice="rms"):
    corpus = Corpus.read(demo / "wav", demo / "etc/demo_train.transcription")
    return [each for each in corpus if voice in each.id]


def words_of(utterance):
    return " ".join(utterance.transcript_line().words[1:-1])


def music(seconds):
    times = np.arange(seconds * RATE) / RATE
    notes = 220 * 2 ** (np.random.default_rng(0).integers(12, size=2 * seconds) / 12)
    pitch = np.repeat(notes, RATE // 2)
    return sum(3000 / n * np.sin(2 * np.pi * n * pitch * times) for n in range(1, 18))


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 3, seconds * RATE)


def record(path, parts):
    """Join utterances and arrays, and return the start and end of each in seconds."""
    sounds = [part if isinstance(part, np.ndarray) else part.samples(RATE) for part in parts]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(sounds).astype(np.int16), RATE)
    ends = (np.cumsum([0, *map(len, sounds)]) / RATE).tolist()
    return list(itertools.pairwise(ends))


def chapter(path, utterances):
    """Write a recording with its exact text beside it."""
    spans = record(path, utterances)
    path.with_suffix(".txt").write_text("\n".join(map(words_of, utterances)))
    return spans


def subtitles(path, spans, texts):
    def clock(seconds):
        return f"00:{seconds // 60:02.0f}:{seconds % 60:06.3f}".replace(".", ",")

    cues = enumerate(zip(spans, texts, strict=True), 1)
    path.write_text("".join(f"{n}\n{clock(a)} --> {clock(b)}\n{x}\n\n" for n, ((a, b), x) in cues))

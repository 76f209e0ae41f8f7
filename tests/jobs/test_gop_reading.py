"""gop reads each recording once, and holds only a few recordings at a time."""

import weakref
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from pstrain.formats.audio import audio_file
from pstrain.jobs.gop import gop
from pstrain.pronunciation import evidence, utterance_audio


@pytest.fixture
def samples_read(monkeypatch):
    """The number of samples that have been read from each audio file, by its name."""
    counts = Counter()
    read = audio_file.read

    def counting(path, *arguments, **options):
        sound = read(path, *arguments, **options)
        counts[Path(path).stem] += len(sound.samples)
        return sound

    monkeypatch.setattr(audio_file, "read", counting)
    return counts


@pytest.mark.parametrize("cleaning", [{}, {"trim": True, "noise_subtraction": 1}])
def test_each_recording_is_read_once(model, corpus, tmp_path, samples_read, cleaning):
    lengths = {name: len(corpus.samples(name)) for name in corpus.texts}
    samples_read.clear()
    result = gop(model, **corpus.arguments, **cleaning, html=tmp_path / "a.html", jobs=2)
    assert all(utterance.phones for utterance in result.utterances)
    assert samples_read == lengths


def test_a_long_recording_is_read_once_in_blocks(model, make_corpus, samples_read, monkeypatch):
    corpus = make_corpus(20)
    samples = np.concatenate([corpus.samples(name) for name in corpus.texts])
    corpus.record("long", samples)
    corpus.text.write_text(f"long {' '.join(corpus.texts.values())}\n")
    in_memory = gop(model, **corpus.arguments).utterances
    assert in_memory[0].phones[-1].end_ms > 30_000  # so it has several segments

    monkeypatch.setattr(utterance_audio, "_BLOCK_SECONDS", 7.3)
    monkeypatch.setattr(utterance_audio, "_MAX_BYTES_IN_MEMORY", 1000)
    samples_read.clear()
    assert gop(model, **corpus.arguments).utterances == in_memory
    assert samples_read == {"long": len(samples)}


def test_audio_is_freed_as_the_work_goes_on(model, make_corpus, monkeypatch):
    corpus = make_corpus(20)
    all_at_once = gop(model, **corpus.arguments, jobs=1).utterances
    held = weakref.WeakSet()
    counts = []

    class Watched(utterance_audio._SampleFile):
        def __init__(self, blocks):
            super().__init__(blocks)
            held.add(self)
            counts.append(len(held))

    monkeypatch.setattr(utterance_audio, "_SampleFile", Watched)
    monkeypatch.setattr(evidence, "_GROUP_SECONDS", 0.1)
    assert gop(model, **corpus.arguments, jobs=1).utterances == all_at_once
    assert counts == [1] * 20

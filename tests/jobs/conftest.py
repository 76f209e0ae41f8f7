"""A small model of the demo corpus, and corpora of its test sentences for tests to alter."""

import contextlib
import io
import itertools
import shutil
import types

import classic_projects
import numpy as np
import pytest
import scipy.signal
import soundfile
from support import Outcome

import pstrain
from pstrain.commands.main import main
from pstrain.formats.text import transcript
from pstrain.pronunciation import ratings


class Corpus:
    """Recordings in wav/, with their text in text.txt."""

    def __init__(self, folder, project, lines):
        self.audio, self.text = folder / "wav", folder / "text.txt"
        self.dictionary = folder / "words.dict"
        self.audio.mkdir(parents=True)
        shutil.copyfile(project / "etc/demo.dic", self.dictionary)
        self.texts = {line.id: " ".join(line.words) for line in lines}
        for name in self.texts:
            shutil.copyfile(project / f"wav/{name.partition('_')[0]}/{name}.wav", self.wav(name))
        self.say()

    def wav(self, name):
        return self.audio / f"{name}.wav"

    def samples(self, name):
        return soundfile.read(self.wav(name), dtype="int16")[0]

    def record(self, name, samples, rate=16000):
        soundfile.write(self.wav(name), samples, rate, "PCM_16")

    def reverberate(self, n_sample, decay):
        """Give every recording a room's echo, which falls by the factor e in `decay` samples."""
        envelope = np.exp(-np.arange(n_sample) / decay)
        response = np.random.default_rng(0).normal(size=n_sample) * envelope
        for name in self.texts:
            heard = scipy.signal.fftconvolve(self.samples(name), response)
            self.record(name, heard / abs(heard).max() / 2)

    def say(self, **texts):
        self.texts |= texts
        self.text.write_text("".join(f"{name} {text}\n" for name, text in self.texts.items()))

    def define(self, line):
        self.dictionary.write_text(f"{self.dictionary.read_text()}{line}\n")

    def rate(self, model, path):
        """Write a table of ratings in which each sentence lists a wrong vowel, rated 0."""
        rows = ["utterance,word_index,word,phone,score"]
        for each in pstrain.gop(model, **self.arguments).utterances:
            wrong = next(phone for phone in each.phones[1:] if phone.phone[0] in "AEIOU")
            other = "AA" if wrong.phone in ("IY", "IH", "EY") else "IY"
            for index, word in enumerate(each.words):
                cells = (f"{other},0" if x is wrong else f"{x.phone},2" for x in word.phones)
                rows += (f"{each.id},{index},{word.word},{own}" for own in cells)
        path.write_text("\n".join(rows))
        return path

    @property
    def arguments(self):
        return {"audio": self.audio, "transcription": self.text, "dictionary": self.dictionary}

    def command(self, subcommand, model, *words, terminal=False):
        out, err = io.StringIO(), io.StringIO()
        out.isatty = lambda: terminal
        own = [f"--{name}={value}" for name, value in self.arguments.items()]
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([subcommand, str(model), *own, *map(str, words)])
        return Outcome(status, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def project(once):
    return classic_projects.trained_project(once)


@pytest.fixture
def make_corpus(project, tmp_path):
    """`make_corpus(n)` takes n test sentences, and `make_corpus(n, "rms")` n of one voice."""

    def make(n, voice="", part="test"):
        whole = (project / "wav").resolve().parent
        lines = transcript.read(whole / f"etc/demo_{part}.transcription")
        chosen = [line for line in lines if line.id.startswith(voice)][:n]
        return Corpus(tmp_path / f"{part}-{voice}{n}", project, chosen)

    return make


@pytest.fixture
def corpus(make_corpus):
    return make_corpus(3)


@pytest.fixture
def model(project, tmp_path):
    """A copy that may be changed."""
    return shutil.copytree(project.model, tmp_path / "model")


@pytest.fixture
def new_learners(corpora):
    """`new_learners(n)` scores every nth sentence of the speakers that were kept for the tests.

    It returns how well the scores and the flags agree with the experts.
    """

    def score(step, embedder):
        folder = corpora / "more_learners"
        table = folder / "etc/phone_scores.tsv"
        every = pstrain.Corpus.read(folder / "opus", folder / "etc/utterances.tsv")
        held_out = sorted({each.speaker for each in every})[5::12]  # as in bin/make-pronunciation
        corpus = pstrain.Corpus(each for each in every if each.speaker in held_out)[::step]
        result = pstrain.gop("en-us", corpus=corpus, phones=table, embedder=embedder, jobs=1)
        rated = ratings.read(table)
        pairs = [
            pair
            for utterance in result.utterances
            for word, of_word in zip(utterance.words, rated[utterance.id], strict=True)
            for pair in itertools.zip_longest([x.score for x in word.phones], of_word, fillvalue=0)
        ]  # a word that was not found has no phones, and counts as 0
        scores, experts = np.transpose(pairs)
        flags = scores < result.calibration.cutoff
        return types.SimpleNamespace(
            correlation=np.corrcoef(scores, experts)[0, 1],
            perfect_flagged=flags[experts == 2].mean(),
            bad_flagged=flags[experts < 1].mean(),
        )

    return score


@pytest.fixture
def learners(corpora):
    """`learners(n)` gives every nth sentence, the table of all phones, and their own ratings."""

    def choose(step):
        folder, table = corpora / "learners", corpora / "learners/etc/phone_scores.tsv"
        corpus = pstrain.Corpus.read(folder / "flac", folder / "etc/utterances.tsv")[::step]
        rated = ratings.read(table)
        return corpus, table, np.concatenate([word for x in corpus for word in rated[x.id]])

    return choose

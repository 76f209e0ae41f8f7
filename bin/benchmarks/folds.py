"""Read a corpus for measuring, and divide it into folds for cross-validation."""

import hashlib
from collections import defaultdict
from pathlib import Path

import pocketsphinx

import pstrain
from pstrain.corpus.corpus import Corpus
from pstrain.project.config.recipe import MANY_SPEAKERS

LETTERS = "letters"  # the dictionary that spells each word


class Benchmark:
    """A corpus with a training set, a test set, a dictionary and a language model.

    `argument` is the corpus's folder, with ":general" after it for PocketSphinx's English language
    model. A corpus with no dictionary is spelt by letters. It has a text, `lm_text`, in place of a
    language model.
    """

    def __init__(self, argument):
        folder, _, general = argument.partition(":")
        self.folder = Path(folder).resolve()
        self.name = self.folder.name
        self.audio = self.folder / "wav"
        etc = self.folder / "etc"
        if not self.audio.is_dir():
            raise SystemExit(f"{self.folder} has no folder wav")
        self.dictionary = next(etc.glob("*.dic"), LETTERS)
        self.lm = None
        self.lm_text = None
        if self.dictionary == LETTERS:
            self.lists = etc / "train.txt", etc / "test.txt"
            self.lm_text = etc / "lm_text.txt"
        else:
            stem = self.dictionary.stem
            self.lists = etc / f"{stem}_train.transcription", etc / f"{stem}_test.transcription"
            english = Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
            self.lm = english if general else etc / f"{stem}.lm"
        self.training, self.tests = (Corpus.read(self.audio, path) for path in self.lists)
        self.whole = Corpus([*self.training, *self.tests])
        self._has_several_speakers = len(self.training.speakers) >= MANY_SPEAKERS

    def decoder_files(self, held_out, folder):
        """Return the dictionary and the language model with which to decode the `held_out` speech.

        If the corpus has neither, they are built in `folder`, from the text's other sentences.
        """
        if self.lm:
            return self.dictionary, self.lm
        unseen = {" ".join(spoken_words(utterance)) for utterance in held_out}
        lines = self.lm_text.read_text().splitlines()
        text = folder / "lm_text.txt"
        text.write_text("".join(f"{line}\n" for line in lines if line not in unseen))
        built = pstrain.lm(text, dictionary=LETTERS, output=folder / "text.lm", ids="none")
        return built.dictionary, built.output

    def group_of(self, utterance):
        """Return the speaker if the corpus has several, and otherwise the utterance's own id.

        The utterances of one group are always in the same fold.
        """
        return utterance.speaker if self._has_several_speakers else utterance.id

    def folds(self, n_fold):
        """Divide the whole corpus into `n_fold` lists of utterances, with similar word counts."""
        groups = defaultdict(list)
        for utterance in shuffled(self.whole):
            groups[self.group_of(utterance)].append(utterance)
        if len(groups) < n_fold:
            raise SystemExit(f"{self.folder} has too few speakers for {n_fold} folds")
        folds = [[] for _ in range(n_fold)]
        sizes = [0] * n_fold
        for group in groups.values():
            smallest = sizes.index(min(sizes))
            folds[smallest] += group
            sizes[smallest] += sum(len(spoken_words(utterance)) for utterance in group)
        return folds

    def sample(self, fold, minutes):
        """Return a fixed sample of about `minutes` of a fold. It is a part of any longer sample.

        It has nothing from the corpus's test set, so settings may be chosen by it.
        """
        sample = []
        seconds = 0
        for utterance in shuffled(fold):
            if seconds < 60 * minutes and utterance.id not in self.tests:
                sample.append(utterance)
                seconds += utterance.duration()
        return sample


def shuffled(utterances):
    """Return the utterances in an order that looks random, and depends only on their ids."""
    return sorted(utterances, key=lambda utterance: hashlib.sha256(utterance.id.encode()).digest())


def spoken_words(utterance):
    return utterance.transcript_line().words[1:-1]

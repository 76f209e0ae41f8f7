"""Put a project's text in the form that the stages read: spelt as in the dictionary, and marked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import base_word
from pstrain.formats.text.transcript import END, START, Line
from pstrain.project.data import ProjectData
from pstrain.project.split import SplitFiles
from pstrain.runner import Run, Step
from pstrain.storage import files
from pstrain.text import alternatives
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.phrase_names import PHRASE_MARK, PhraseNames
from pstrain.text.tokens import tokens

MAX_HELD_OUT = 100
SPOKEN_NOISE = "+SPN+"  # training's catch-all is a phone, which learns from the words it stands for


@dataclass(frozen=True)
class DataFolder:
    """The lists that the stages read. Screening writes `training` and `misfits`."""

    unscreened: CorpusFiles  # the training set, with any utterances whose text does not fit
    training: CorpusFiles  # its dictionary has only its own words, so that others change no model
    test: CorpusFiles  # this and the next have the whole dictionary
    held_out: CorpusFiles  # taken from the training set, if training is to stop at an error rate
    everything: Path  # the file list of the whole corpus
    left_out: Path  # training utterances that cannot be used, with reasons
    misfits: Path  # utterances whose text does not fit their speech
    test_words: Path  # words that are in the dictionary only because the test has them

    @classmethod
    def at(cls, folder: Path) -> "DataFolder":
        words = folder / "dictionary.dict", folder / "filler.dict", folder / "phones"
        unscreened, training, test, held_out = (
            CorpusFiles(folder / f"{part}.fileids", folder / f"{part}.transcription", *words)
            for part in ("unscreened", "train", "test", "held_out")
        )
        unscreened, training = (
            replace(part, dictionary=folder / "train.dict") for part in (unscreened, training)
        )
        others = (
            folder / name for name in ("all.fileids", "left_out", "misfits.tsv", "test_words")
        )
        return cls(unscreened, training, test, held_out, *others)

    @property
    def dictionary(self) -> Path:
        return self.test.dictionary

    def own_words(self) -> "DataFolder":
        """Return lists for a model that will meet only the words of the training set."""
        return replace(self, test=replace(self.test, dictionary=self.training.dictionary))

    def has_test_set(self) -> bool:
        return self.test.fileids.stat().st_size > 0

    def prepared_paths(self) -> list[Path]:
        parts = (vars(part).values() for part in (self.unscreened, self.test, self.held_out))
        others = self.everything, self.left_out, self.test_words
        return [*dict.fromkeys(p for part in parts for p in part), *others]


def prepare(run: Run, data: ProjectData, split: SplitFiles, folder: Path) -> DataFolder:
    """Write the lists and dictionaries into `folder`, unless they are up to date."""
    lists = DataFolder.at(folder)
    holds_out = data.settings.training.stop_at_phone_error_rate is not None

    def work(step: Step) -> None:
        step.mkdir(folder)
        train, test = split.read()
        guessed, lexicon = data.guessed, data.lexicon
        texts = {u.id: alternatives.search_text(u.text, lexicon) for u in train}
        phrases = PhraseNames(lexicon, SPOKEN_NOISE)
        spelt = {name: tuple(map(phrases.name, text.words)) for name, text in texts.items()}
        train, held_out = _usable(step, train, texts, lists.left_out, data.guesses), Corpus([])
        if holds_out:
            train, held_out = train.split(min(0.05, MAX_HELD_OUT / len(train)))
        words = {u.id: spelt[u.id] for u in train}
        words |= {u.id: _reference(u.text, lexicon) for u in (*test, *held_out)}
        parts = {lists.test: test, lists.held_out: held_out, lists.unscreened: train}
        for paths, part in parts.items():
            names = {u.id: data.name_of(u.audio) for u in part}
            lines = (Line((START, *words[u.id], END), names[u.id]) for u in part)
            step.write_lines(paths.fileids, names.values())
            step.write_lines(paths.transcription, lines)
        trained = {word for utterance in train for word in words[utterance.id]}
        spoken = _write_dictionaries(step, lists, trained, phrases, data)
        made = lexicon.decodable() if data.rules else guessed
        step.write_lines(lists.test_words, sorted({base_word(e.word) for e in made} - spoken))
        step.write_lines(lists.everything, (data.name_of(u.audio) for u in data.corpus))

    # Lists whose phrases have another mark must be written again.
    uses = data.text_sources(), data.word_sources(), split.paths, holds_out, PHRASE_MARK
    run.step("spell the transcripts", work, uses=uses, makes=lists.prepared_paths())
    return lists


def _reference(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """Spell a test's text. A token with several readings stays, for the test to choose among."""
    each = (x.readings[0] if len(x.readings) == 1 else (x.written,) for x in tokens(text, lexicon))
    return tuple(word for words in each for word in words if word != REMARK)


def _usable(
    step: Step, train: Corpus, texts: Mapping[str, SearchText], left_out: Path, allows_garbage: bool
) -> Corpus:
    """Return the utterances that can be trained on, and list the others with their reasons."""
    reasons = {}
    for utterance in train:
        text = texts[utterance.id]
        if unknown := alternatives.fatal_words(text.unknown, len(text.words), allows_garbage):
            reasons[utterance.id] = f"not in the dictionary: {' '.join(unknown)}"
        elif text.has_only_remarks:
            reasons[utterance.id] = "its text is only punctuation or remarks"
    step.write_lines(left_out, (f"{name}\t{reason}" for name, reason in reasons.items()))
    if len(reasons) == len(train):
        raise InputError("no utterance is left for training; this file says why", left_out)
    return Corpus(utterance for utterance in train if utterance.id not in reasons)


def _write_dictionaries(
    step: Step, lists: DataFolder, words: set[str], phrases: PhraseNames, data: ProjectData
) -> set[str]:
    """Write the dictionaries and the phones, and return the words that training may meet."""
    lexicon = data.lexicon
    spoken = set(map(base_word, (*words, *phrases.words_within(words))))
    entries = lexicon.decodable()
    step.write_entries(lists.dictionary, entries)
    used = [entry for entry in entries if base_word(entry.word) in spoken]
    used += phrases.entries(words)
    step.write_entries(lists.training.dictionary, used)
    step.write_entries(lists.training.fillers, (lexicon.entries[name] for name in lexicon.fillers))
    phones = sorted({*data.phones, *(p for entry in used for p in entry.phones)}, key=files.encode)
    step.write_lines(lists.training.phones, (f"{phone} - - -" for phone in phones))
    return spoken

"""Put a project's text in the form that the stages read: spelt as in the dictionary, and marked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.errors import InputError
from pstrain.formats.dictionary import base_word
from pstrain.formats.transcript import END, START, Line
from pstrain.project.data import ProjectData
from pstrain.project.split import SplitFiles
from pstrain.runner import Run, Step
from pstrain.text.tokens import Words, tokenise

MAX_HELD_OUT = 100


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
        others = (folder / name for name in ("all.fileids", "left_out", "misfits.tsv"))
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
        return [*dict.fromkeys(p for part in parts for p in part), self.everything, self.left_out]


def prepare(run: Run, data: ProjectData, split: SplitFiles, folder: Path) -> DataFolder:
    """Write the lists and dictionaries into `folder`, unless they are up to date."""
    lists = DataFolder.at(folder)
    holds_out = data.settings.training.stop_at_phone_error_rate is not None

    def work(step: Step) -> None:
        step.mkdir(folder)
        train, test = split.read()
        words = {u.id: tokenise(u.text, data.lexicon) for u in data.corpus}
        train, held_out = _usable(step, train, words, lists.left_out), Corpus([])
        if holds_out:
            train, held_out = train.split(min(0.05, MAX_HELD_OUT / len(train)))
        parts = {lists.test: test, lists.held_out: held_out, lists.unscreened: train}
        for paths, part in parts.items():
            names = {u.id: data.name_of(u.audio) for u in part}
            lines = (Line((START, *words[u.id].spelt, END), names[u.id]) for u in part)
            step.write_lines(paths.fileids, names.values())
            step.write_lines(paths.transcription, lines)
        spoken = {base_word(word) for u in train for word in words[u.id].spelt}
        _write_dictionaries(step, lists, spoken, data)
        step.write_lines(lists.everything, (data.name_of(u.audio) for u in data.corpus))

    uses = data.text_sources(), data.word_sources(), split.paths, holds_out
    run.step("spell the transcripts", work, uses=uses, makes=lists.prepared_paths())
    return lists


def _usable(step: Step, train: Corpus, words: Mapping[str, Words], left_out: Path) -> Corpus:
    """Return the utterances that can be trained on, and list the others with their reasons."""
    reasons = {}
    for utterance in train:
        spelt, unknown = words[utterance.id]
        if unknown:
            reasons[utterance.id] = f"not in the dictionary: {' '.join(unknown)}"
        elif not spelt:
            reasons[utterance.id] = "its text is only punctuation"
    step.write_lines(left_out, (f"{name}\t{reason}" for name, reason in reasons.items()))
    if len(reasons) == len(train):
        raise InputError("no utterance is left for training; this file says why", left_out)
    return Corpus(utterance for utterance in train if utterance.id not in reasons)


def _write_dictionaries(step: Step, lists: DataFolder, spoken: set[str], data: ProjectData) -> None:
    """Write the words as PocketSphinx needs them: no fillers, and each before its alternatives."""
    lexicon = data.lexicon
    names = lexicon.entries.keys() - lexicon.fillers - lexicon.unusable.keys()
    order = sorted((base, len(name), name) for name in names if (base := base_word(name)) in names)
    entries = [lexicon.entries[name] for _, _, name in order]
    step.write_entries(lists.dictionary, entries)
    used = (entry for entry in entries if base_word(entry.word) in spoken)
    step.write_entries(lists.training.dictionary, used)
    step.write_entries(lists.training.fillers, (lexicon.entries[name] for name in lexicon.fillers))
    phones = sorted(data.phones, key=files.encode)
    step.write_lines(lists.training.phones, (f"{phone} - - -" for phone in phones))

"""Put a project's text in the form that the stages read: spelt as in the dictionary, and marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain import files
from pstrain.corpus import utterance as recordings
from pstrain.corpus.utterance import Utterance
from pstrain.corpus.verify import CorpusFiles
from pstrain.errors import InputError
from pstrain.formats.dictionary import base_word
from pstrain.formats.transcript import END, START, Line
from pstrain.project import split
from pstrain.project.data import ProjectData
from pstrain.project.settings import SplitSettings
from pstrain.runner.run import Run
from pstrain.runner.step import Step

MOST_HELD_OUT = 100


@dataclass(frozen=True)
class DataFolder:
    """`prepare` writes all but the utterances of `training` and `misfits`, which screening adds."""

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


def prepare(
    run: Run, material: ProjectData, division: split.SplitFiles, folder: Path
) -> DataFolder:
    lists = DataFolder.at(folder)
    holds_out = material.settings.training.stop_at_phone_error_rate is not None

    def work(step: Step) -> None:
        step.mkdir(folder)
        train, test = division.read()
        train, held_out = _usable(step, train, material, lists.left_out), list[Utterance]()
        if holds_out:
            train, held_out = split.divide(
                train, SplitSettings(min(0.05, MOST_HELD_OUT / len(train)))
            )
        _write_part(step, lists.test, test, material)
        _write_part(step, lists.held_out, held_out, material)
        _write_dictionaries(
            step, lists, _write_part(step, lists.unscreened, train, material), material
        )
        step.write_lines(
            lists.everything, (material.name_of(x.audio) for x in material.corpus.recordings)
        )

    uses = material.text_sources(), material.word_sources(), division.paths, holds_out
    run.step("spell the transcripts", work, uses=uses, makes=lists.prepared_paths())
    return lists


def _usable(
    step: Step, train: Sequence[Utterance], material: ProjectData, left_out: Path
) -> list[Utterance]:
    reasons = {}
    for each in train:
        words = recordings.words(each, material.lexicon)
        if words.unknown:
            reasons[each.id] = f"not in the dictionary: {' '.join(words.unknown)}"
        elif not words.spelt:
            reasons[each.id] = "its text is only punctuation"
    step.write_lines(left_out, (f"{name}\t{reason}" for name, reason in reasons.items()))
    if len(reasons) == len(train):
        raise InputError("no utterance is left for training; this file says why", left_out)
    return [each for each in train if each.id not in reasons]


def _write_part(
    step: Step, corpus: CorpusFiles, part: Sequence[Utterance], material: ProjectData
) -> set[str]:
    """Return the words used."""
    spelt = [recordings.words(each, material.lexicon).spelt for each in part]
    names = [material.name_of(each.audio) for each in part]
    step.write_lines(corpus.fileids, names)
    lines = (Line((START, *words, END), name) for words, name in zip(spelt, names, strict=True))
    step.write_lines(corpus.transcription, lines)
    return {base_word(word) for words in spelt for word in words}


def _write_dictionaries(
    step: Step, lists: DataFolder, spoken: set[str], material: ProjectData
) -> None:
    """PocketSphinx wants no fillers among the words, and each word before its alternatives."""
    lexicon = material.lexicon
    names = lexicon.entries.keys() - lexicon.fillers - lexicon.unusable.keys()
    order = sorted((base, len(name), name) for name in names if (base := base_word(name)) in names)
    entries = [lexicon.entries[name] for _, _, name in order]
    step.write_entries(lists.dictionary, entries)
    step.write_entries(
        lists.training.dictionary, (e for e in entries if base_word(e.word) in spoken)
    )
    step.write_entries(lists.training.fillers, (lexicon.entries[name] for name in lexicon.fillers))
    step.write_lines(
        lists.training.phones, (f"{p} - - -" for p in sorted(material.phones, key=files.encode))
    )

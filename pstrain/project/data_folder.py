"""Write the file lists, transcripts and dictionaries that the training stages read.

The user's text is normalised here. Words are spelt as in the dictionary, numbers are expanded into
words, and each line gets the markers <s> and </s>.
"""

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

# For early stopping, this fraction of the training set is held out, up to a limit in utterances.
HELD_OUT_SHARE = 0.05
MAX_HELD_OUT = 100
# In training, the garbage model is this phone. It is trained on the words with no pronunciation.
SPOKEN_NOISE = "+SPN+"


@dataclass(frozen=True)
class DataFolder:
    """The paths of the lists, transcripts and dictionaries that the training stages read.

    `prepare` writes most of the files. The later check for wrong transcripts, in screening.py,
    writes the final `training` lists and `misfits`, the table of the utterances that failed the
    check.
    """

    unscreened: CorpusFiles  # the training set before screening removes the wrong transcripts
    # The training set. Its dictionary has only the words that it uses, so that adding other words
    # to the project's dictionary does not cause the models to be trained again.
    training: CorpusFiles
    test: CorpusFiles  # the test set, with the whole dictionary
    held_out: CorpusFiles  # the utterances for early stopping, with the whole dictionary
    everything: Path  # the file list of the whole corpus
    left_out: Path  # training utterances that cannot be used, with reasons
    misfits: Path  # utterances whose text does not match their audio
    test_words: Path  # words that were added to the dictionary, but are not in the training text

    @classmethod
    def at(cls, folder: Path) -> "DataFolder":
        """Return the paths of the files in `folder`, which need not exist yet."""

        def part(name: str, dictionary: str) -> CorpusFiles:
            return CorpusFiles(
                folder / f"{name}.fileids",
                folder / f"{name}.transcription",
                folder / dictionary,
                folder / "filler.dict",
                folder / "phones",
            )

        return cls(
            unscreened=part("unscreened", "train.dict"),
            training=part("train", "train.dict"),
            test=part("test", "dictionary.dict"),
            held_out=part("held_out", "dictionary.dict"),
            everything=folder / "all.fileids",
            left_out=folder / "left_out",
            misfits=folder / "misfits.tsv",
            test_words=folder / "test_words",
        )

    @property
    def dictionary(self) -> Path:
        """The whole dictionary, including the words that are not in the training text."""
        return self.test.dictionary

    def own_words(self) -> "DataFolder":
        """Return these paths, with the training dictionary in place of the whole dictionary.

        The training dictionary has only the words of the training text. This is for a model that
        will never decode other words, and so needs fewer triphones.
        """
        return replace(self, test=replace(self.test, dictionary=self.training.dictionary))

    def has_test_set(self) -> bool:
        return self.test.fileids.stat().st_size > 0

    def prepared_paths(self) -> list[Path]:
        """Return the files that `prepare` writes."""
        paths: list[Path] = []
        for part in self.unscreened, self.test, self.held_out:
            paths += vars(part).values()
        paths += [self.everything, self.left_out, self.test_words]
        return list(dict.fromkeys(paths))


def prepare(run: Run, data: ProjectData, split: SplitFiles, folder: Path) -> DataFolder:
    """Write the file lists, transcripts and dictionaries for training and testing.

    They go in `folder`, and are not written again if they are up to date. Return their paths.
    """
    lists = DataFolder.at(folder)
    holds_out = data.settings.training.stop_at_phone_error_rate is not None

    def work(step: Step) -> None:
        step.mkdir(folder)
        train, test = split.read()
        guessed = data.guessed  # This also adds the guesses to the lexicon.
        lexicon = data.lexicon
        texts = {item.id: alternatives.search_text(item.text, lexicon) for item in train}
        phrases = PhraseNames(lexicon, SPOKEN_NOISE)
        spelt = {name: tuple(map(phrases.name, text.words)) for name, text in texts.items()}
        train = _usable(step, train, texts, lists.left_out, data.guesses)
        held_out = Corpus([])
        if holds_out:
            train, held_out = train.split(min(HELD_OUT_SHARE, MAX_HELD_OUT / len(train)))
        words = {utterance.id: spelt[utterance.id] for utterance in train}
        for utterance in (*test, *held_out):
            words[utterance.id] = _reference(utterance.text, lexicon)
        parts = {lists.test: test, lists.held_out: held_out, lists.unscreened: train}
        for paths, part in parts.items():
            names = {utterance.id: data.name_of(utterance.audio) for utterance in part}
            lines = (
                Line((START, *words[utterance.id], END), names[utterance.id]) for utterance in part
            )
            step.write_lines(paths.fileids, names.values())
            step.write_lines(paths.transcription, lines)
        trained = {word for utterance in train for word in words[utterance.id]}
        spoken = _write_dictionaries(step, lists, trained, phrases, data)
        # With spelling rules in place of a dictionary file, every entry was made for this corpus.
        generated = lexicon.decodable() if data.rules else guessed
        generated_words = {base_word(entry.word) for entry in generated}
        step.write_lines(lists.test_words, sorted(generated_words - spoken))
        step.write_lines(lists.everything, (data.name_of(item.audio) for item in data.corpus))

    # PHRASE_MARK is an input because it appears in the files. If it changes, they are rewritten.
    uses = data.text_sources(), data.word_sources(), split.paths, holds_out, PHRASE_MARK
    run.step("spell the transcripts", work, uses=uses, makes=lists.prepared_paths())
    return lists


def _reference(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """Return the reference words for scoring a test utterance, spelt as in the dictionary.

    The transcriber's remarks, which are not speech, are left out. A token that can be spoken in
    several ways, such as 1984, is kept as written. Scoring then accepts any of those ways.
    """
    words: list[str] = []
    for token in tokens(text, lexicon):
        if len(token.readings) == 1:
            words += token.readings[0]
        else:
            words.append(token.written)
    return tuple(word for word in words if word != REMARK)


def _usable(
    step: Step, train: Corpus, texts: Mapping[str, SearchText], left_out: Path, allows_garbage: bool
) -> Corpus:
    """Return the utterances that can be trained on. List the others in the file `left_out`.

    An utterance is left out if it has out-of-vocabulary words, or no words. With `allows_garbage`,
    some out-of-vocabulary words are allowed, and are trained as the garbage phone +SPN+.
    """
    reasons = {}
    for utterance in train:
        text = texts[utterance.id]
        unknown = alternatives.fatal_words(text.unknown, len(text.words), allows_garbage)
        if unknown:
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
    """Write the whole dictionary, the training dictionary, the fillers and the phone list.

    `words` holds the tokens of the training transcripts. A token may be a phrase: one dictionary
    entry for several words, such as a spoken number. Return those tokens and the words inside the
    phrases, without suffixes such as (2).
    """
    lexicon = data.lexicon
    spoken = set(map(base_word, (*words, *phrases.words_within(words))))
    entries = lexicon.decodable()
    step.write_entries(lists.dictionary, entries)
    used = [entry for entry in entries if base_word(entry.word) in spoken]
    used += phrases.entries(words)
    step.write_entries(lists.training.dictionary, used)
    step.write_entries(lists.training.fillers, (lexicon.entries[name] for name in lexicon.fillers))
    used_phones = {phone for entry in used for phone in entry.phones}
    phones = sorted({*data.phones, *used_phones}, key=files.encode)
    step.write_lines(lists.training.phones, (f"{phone} - - -" for phone in phones))
    return spoken

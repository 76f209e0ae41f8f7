"""Package a model for a small device, with only what the words of one application need.

The full model is packaged first, in the project's work folder. The small one is cut from that.
"""

import logging
import platform
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pstrain.arrays import Samples
from pstrain.decoding import footprint, grammars, options, vocabulary
from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.keywords import KeywordSearch
from pstrain.decoding.recognizer import LANGUAGE_MODEL
from pstrain.decoding.search import Search
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.audio.audio_file import as_int16
from pstrain.formats.model import mdef, sendump
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word
from pstrain.frontend.encoder import DECODER_PARAMS
from pstrain.hmm import pruning, untrained
from pstrain.hmm.model import SENDUMP, ModelPaths, read_as_stored, write_parameters
from pstrain.model import AcousticModel
from pstrain.model_folder import DICTIONARY, LANGUAGE
from pstrain.project import packaging
from pstrain.project.data_folder import DataFolder
from pstrain.project.evaluation import Evaluation
from pstrain.project.layout import PACKAGE, Project
from pstrain.project.training_stages import TrainedModel
from pstrain.runner import Run, Step
from pstrain.storage import files, ownership
from pstrain.text.language_model import LanguageModel

log = logging.getLogger(__name__)

GRAMMAR = "grammar.fsg"
KEYWORDS = "keywords.kws"
MARK = ".made-for-a-vocabulary"  # shows that the folder does not hold a full model
_MEASURED_SECONDS = 30  # of speech
_WORDS_SHOWN = 50  # in the README


@dataclass(frozen=True)
class DeviceNeeds:
    """What a small package was measured to need. Sizes are in bytes."""

    size: int  # of its files, without the README
    full_size: int  # the same for the full model
    memory: int  # by which loading and decoding made a process grow
    cpu_per_second: float  # seconds of one core, for a second of speech

    def summary(self) -> list[str]:
        return [
            f"Size: {self.size / 1e6:.2f} MB (the full model has {self.full_size / 1e6:.2f} MB)",
            f"Memory: {self.memory / 1e6:.1f} MB",
            f"Decoding speed: {self.cpu_per_second:.2g} s of one core for each second of speech",
        ]


def check(project: Project, folder: Path, words: Path) -> None:
    """Raise an error if the file `words` is missing, or if the package may not go in `folder`.

    The folder must be new or empty, or hold an earlier small package.
    """
    if not words.is_file():
        raise InputError("is not a file; give a list of words, a grammar or a keyword list", words)
    if folder.resolve() == (project.root / PACKAGE).resolve():
        raise UsageError("is the place of the full model; name another folder", folder)
    ownership.check_folder(folder, [MARK], "a model that was packaged for a vocabulary")


def package(
    run: Run,
    project: Project,
    lists: DataFolder,
    target: str,
    trained: TrainedModel,
    tested: Evaluation | None,
    folder: Path,
    words: Path,
) -> DeviceNeeds:
    """Package in `folder` the part of a model that the file `words` needs, and measure it.

    That file is a grammar, a keyword list or a list of words. The other arguments are those of
    `packaging.package`.
    """
    check(project, folder, words)
    full_folder = project.places.work / "full-package"
    with run.journal.muting("pstrain"):  # its warnings would be about words that are left out
        packaging.package(run, project, lists, target, trained, tested, full_folder)
    full = AcousticModel.load(full_folder)
    lexicon = full.lexicon(packaging.dictionary_in_use(project, lists))
    settings = options.of_model(full.decoder_settings, full_folder / DECODER_PARAMS)
    search = vocabulary.search_of(words, lexicon, float(settings.get("lw", options.default("lw"))))
    entries = search.dictionary_entries
    run.progress.make_room()
    _warn_of_unused_thresholds(search, words)
    untrained.report(entries, full.untrained_phones, words)

    def work(_: Step) -> dict[str, Any]:
        speech = _some_speech(run, project, lists)
        with tempfile.TemporaryDirectory(prefix="pstrain-") as temporary:
            draft = Path(temporary)
            for path in _files_of(full_folder):
                shutil.copyfile(path, draft / path.name)
            _prune(entries, draft)
            _write_words(entries, lexicon.language, draft)
            _write_search(search, draft)
            needs = _measure(full, draft, settings, speech)
            about_full = packaging.description(project, lists, target, trained, tested, level=3)
            example = packaging.usage(Path(), project.settings, search_settings(draft, Path()))
            about_small = _about_small(entries, full.untrained_phones, needs, example)
            card = packaging.card(project, [*about_small, *about_full])
            sources = {path.name: path for path in _files_of(draft)}
            packaging.replace(folder, sources, {packaging.CARD: card, MARK: words.name}, ())
        return asdict(needs)

    full_files = [*_files_of(full_folder), full_folder / packaging.CARD]
    word_files = grammars.files_of(words) if isinstance(search, GrammarSearch) else [words]
    names = {*(path.name for path in full_files), GRAMMAR, KEYWORDS, LANGUAGE, MARK}
    measured = run.step(
        f"package for a vocabulary in {run.relative(folder)}",
        work,
        uses=(full_files, word_files, [(entry.word, entry.phones) for entry in entries]),
        makes=[folder / name for name in sorted(names)],
        shared=True,
    )
    assert measured, "packaging is never a dry run"
    return DeviceNeeds(**measured)


def _warn_of_unused_thresholds(search: Search, words: Path) -> None:
    if isinstance(search, KeywordSearch) and 0 < len(search.given_thresholds) < len(search.phrases):
        log.warning(
            f"{words}: only some phrases have a threshold, so the package gets no {KEYWORDS}. "
            "Give each phrase a threshold, or package the list that pstrain test --keywords tunes"
        )


def _files_of(folder: Path) -> list[Path]:
    """Return the files of a package that an application needs."""
    return [path for path in sorted(folder.glob("[!.]*")) if path.name != packaging.CARD]


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in _files_of(folder))


def _prune(entries: Iterable[Entry], folder: Path) -> None:
    """In `folder`, a copy of the full model, keep only what the `entries` need."""
    paths = ModelPaths.in_folder(folder)
    hmm, tempering = read_as_stored(paths)
    pronunciations = [entry.phones for entry in entries]
    small = pruning.for_words(hmm, pronunciations)
    mdef.write_binary(paths.mdef, small.mdef)
    write_parameters(paths, small, tempering)
    if (folder / SENDUMP).exists():
        # The stored weights are pruned as they are, so that none is rounded in another way.
        rounded = replace(hmm, mixw=sendump.read(folder / SENDUMP))
        sendump.write(folder / SENDUMP, pruning.for_words(rounded, pronunciations).mixw)


def _write_words(entries: Sequence[Entry], language: str | None, folder: Path) -> None:
    """Write the dictionary, and a language model in which its words are equally likely."""
    dictionary.write(folder / DICTIONARY, entries)
    LanguageModel(([word] for word in _words_of(entries)), 1).write(folder / LANGUAGE_MODEL)
    if language:  # so few words may no longer show in which language numbers are read
        files.write_text(folder / LANGUAGE, f"{language}\n")


def _words_of(entries: Iterable[Entry]) -> list[str]:
    return list(dict.fromkeys(base_word(entry.word) for entry in entries))


def _write_search(search: Search, folder: Path) -> None:
    """Write a grammar, or a keyword list in which every phrase has a threshold, in `folder`."""
    if isinstance(search, GrammarSearch):
        search.write_network(folder / GRAMMAR)
    if isinstance(search, KeywordSearch) and len(search.given_thresholds) == len(search.phrases):
        files.write_text(folder / KEYWORDS, search.plain_list(search.given_thresholds))


def search_settings(folder: Path, shown_as: Path | None = None) -> dict[str, object]:
    """Return the decoder's settings for the grammar, keywords or language model of a package.

    The small package is in `folder`. The path in the result is inside `shown_as`, if that is given.
    """
    place = shown_as or folder
    if (folder / GRAMMAR).exists():
        return {"fsg": place / GRAMMAR, **GrammarSearch.defaults}
    if (folder / KEYWORDS).exists():
        return {"kws": place / KEYWORDS, **KeywordSearch.defaults}
    return {"lm": place / LANGUAGE_MODEL}


def _measure(
    full: AcousticModel, folder: Path, settings: Mapping[str, object], speech: Sequence[Samples]
) -> DeviceNeeds:
    """Measure the small package in `folder`, which was cut from the model `full`.

    `settings` are those that the model itself has for the decoder.
    """
    paths = {"hmm": folder, "dict": folder / DICTIONARY}
    settings = {**settings, **paths, **search_settings(folder)}
    used = footprint.measure(settings, full.encoder.path if full.encoder else None, speech)
    seconds = sum(map(len, speech)) / full.sample_rate
    return DeviceNeeds(_size(folder), _size(full.path), used.memory, used.cpu_seconds / seconds)


def _some_speech(run: Run, project: Project, lists: DataFolder) -> list[Samples]:
    """Return the first training recordings, as 16-bit samples, to measure the decoder with."""
    rate = project.settings.audio.sample_rate
    speech: list[Samples] = []
    n_wanted = _MEASURED_SECONDS * rate
    for utterance in packaging.recordings(run, project, lists):
        speech.append(as_int16(utterance.samples(rate))[:n_wanted])
        n_wanted -= len(speech[-1])
        if not n_wanted:
            break
    return speech


def _about_small(
    entries: Sequence[Entry], untrained_phones: frozenset[str], needs: DeviceNeeds, example: str
) -> list[str]:
    """Return the parts of a small package's README.md that come before those on the full model."""
    words = _words_of(entries)
    parts = [
        f"It keeps only what the words in `{DICTIONARY}` need ({len(words)}): "
        f"{some_of(words, _WORDS_SHOWN)}. To add a word, package the model again."
    ]
    unusable = untrained.words(entries, untrained_phones)
    if unusable:
        cause = "These words cannot be recognised, since their phones were never trained"
        parts.append(f"{cause}: {some_of(unusable, _WORDS_SHOWN)}.")
    return [
        *parts,
        "## On a device",
        "\n".join(f"- {line}" for line in needs.summary()),
        f"To measure these, PocketSphinx decoded up to {_MEASURED_SECONDS} s of training speech "
        f"as in the example below, on the {platform.machine()} computer that made this "
        "package. The memory is what loading and decoding added to its process.",
        "## Use",
        f"`{LANGUAGE_MODEL}` allows the words in any order. A grammar or a keyword list of these "
        "words may take its place. In this folder:",
        f"```python\n{example}```",
        "## The full model",
    ]

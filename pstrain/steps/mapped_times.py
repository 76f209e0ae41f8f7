"""The step that finds phone times for a small corpus, with the English model and mapped phones.

A few minutes of speech are too little for a flat start to find where the phones are. So the first
model is trained on these times instead.
"""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.adaptation import self_adaptation
from pstrain.adaptation.foreign_phones import ForeignPhones
from pstrain.alignment import corpus_alignment, texts
from pstrain.corpus import file_lists, marks_table
from pstrain.corpus.file_lists import CorpusFiles
from pstrain.corpus.marks import Marks
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import END, START
from pstrain.model import AcousticModel
from pstrain.runner import FileSet, Run, Step
from pstrain.steps.features import listed_names
from pstrain.steps.options import AudioOptions
from pstrain.storage import files
from pstrain.text.dictionaries import BUILT_IN
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS
from pstrain.text.phones import mapping
from pstrain.timings.timed_text import TimedUtterance


def can_find(corpus: CorpusFiles) -> bool:
    """Return whether a corpus's dictionary is in IPA or letters. A dry run may have none yet."""
    entries = dictionary.read(corpus.dictionary) if corpus.dictionary.exists() else []
    return mapping.is_foreign(Counter(phone for entry in entries for phone in entry.phones), ())


def write(
    run: Run, corpus: CorpusFiles, audio: AudioOptions, users_table: Path | None, table: Path
) -> None:
    """Write a table of marks for `corpus`. An utterance keeps any that it has in `users_table`."""

    def work(_: Step) -> None:
        marks_of = marks_table.read(users_table) if users_table else {}
        utterances = []
        for listed in file_lists.read(corpus.fileids, corpus.transcription):
            name = listed.entry.name
            path = Path(audio.folder, f"{name}.{audio.extension}")
            text = " ".join(word for word in listed.words if word not in (START, END))
            marks = marks_of.get(name) or marks_of.get(Path(name).name)
            utterances.append(Utterance(name, path, text, marks=marks))
        aligned = _aligned(utterances, dictionary.read(corpus.dictionary), run.n_threads)
        for index, utterance in enumerate(utterances):
            if not utterance.marks and utterance.id in aligned:
                utterances[index] = replace(utterance, marks=_marks(aligned[utterance.id], table))
        files.write_text(table, marks_table.as_text(utterances))

    recordings = FileSet(audio.folder, listed_names(corpus.fileids), audio.extension)
    uses = corpus, recordings, users_table
    run.step(f"find the phones' times with {BUILT_IN}", work, uses=uses, makes=[table])


def _aligned(
    utterances: Sequence[Utterance], entries: Sequence[Entry], n_threads: int
) -> Mapping[str, TimedUtterance]:
    """Return the alignments by id. There are none if the mapped model cannot align the speech."""
    with contextlib.suppress(InputError):
        phones = {phone for entry in entries for phone in entry.phones}
        foreign = ForeignPhones.of(AcousticModel.load(BUILT_IN), phones)
        model = foreign.model(foreign.nearest())
        lexicon = Lexicon(entries, model.fillers, model.phones)
        read = texts.read(utterances, lexicon, GUESS)
        model, _ = self_adaptation.adapted(
            model, foreign, utterances, lexicon, read, n_threads, None
        )
        # Refining could leave a phone too few frames for its states.
        aligner = model.text_aligner(lexicon).for_checking()
        result = corpus_alignment.align_all(
            aligner, utterances, read, n_threads, None, upsamples=True
        )
        return {timed.id: timed for timed in result.utterances}
    return {}


def _marks(timed: TimedUtterance, source: Path) -> Marks:
    """Return the times of an utterance's phones, or none if some of its words were not found."""
    if not all(timed.found_tokens()) or timed.untranscribed:
        return Marks(source)
    return Marks(source, phones=tuple(Interval(*phone.span, phone.phone) for phone in timed.phones))

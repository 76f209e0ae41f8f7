"""Read only the words of a text or a corpus, for the commands lm, g2p and score.

Utterance ids, times and other columns are separated from the words, and no audio is read. One
interpretation of a file is called a reading. A file of plain lines can have several, since the
first field of each line may be an id or a spoken word.
"""

import itertools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus import layouts
from pstrain.corpus.layouts import (
    annotated,
    headerless,
    kaldi,
    line_ids,
    nist,
    prompts,
    sidecars,
    tables,
    times,
)
from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.listing import FileIndex, bare, walk
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.formats.text import json_lines, table, transcript
from pstrain.storage import files

log = logging.getLogger(__name__)

# Where the id stands on a line: the values of --ids.
FIRST = "first"
LAST = "last"
NONE = "none"
_FORMS = {FIRST: "lines of 'id words'", LAST: "lines of 'words (id)'", NONE: "prose, with no ids"}

_SAMPLED_LINES = 1000  # a longer file is judged by this many lines, evenly spread
_SPHINX_SUFFIXES = (".transcription", ".match", ".trn")
_DICTIONARY_SUFFIXES = (".dict", ".dic")
_LISTS_OF_A_FOLDER = ("text", "metadata.csv")  # Kaldi's, and that of pstrain segment
# Where a recogniser puts its words when it keeps the reference in the same row, as NeMo does.
_HYPOTHESIS_COLUMNS = ("pred_text", "hypothesis", "hyp", "prediction", "predicted_text")
_DECODER_SCORE = re.compile(r"\s+-?\d+$")  # a decoder writes it after the id
_DELIMITER = re.compile(r"[\t,;|]")

NumberedLines = Sequence[tuple[int, str]]


class TextLine(NamedTuple):
    """The words of one line of text, one table row or one interval of an annotation."""

    text: str
    number: int  # of its line in the file
    id: str | None = None
    recording: str | None = None  # the name of the recording, which several lines may share
    hypothesis: str | None = None  # a recogniser's words, if the row has a column for them


@dataclass(frozen=True)
class TextReading:
    """One interpretation of a text file or a folder, as lines of words with optional ids."""

    path: Path
    form: str  # a description of the layout, for messages
    lines: Sequence[TextLine]
    doubt: str = ""  # advice for the user, if another reading is also likely
    # The rest is only for a file of plain lines, which can be read in more than one way.
    ids: str | None = None  # FIRST, LAST or NONE
    written: NumberedLines = ()  # the lines as they are in the file
    n_line: int = 0  # including the blank lines

    def with_ids(self, place: str) -> "TextReading":
        """Parse the file's lines again, taking the utterance ids from another `place`.

        `place` says where the id stands on each line: FIRST, LAST or NONE. Return the new
        interpretation of the file.
        """
        lines = _split_lines(self.written, place)
        return replace(self, form=_FORMS[place], lines=lines, doubt="", ids=place)

    def as_hypotheses(self) -> "TextReading":
        """Return a copy in which each row's text is the recogniser's hypothesis.

        This is for a table that has both a column of references and a column of hypotheses. If
        there is no column of hypotheses, return this object unchanged.
        """
        if all(line.hypothesis is None for line in self.lines):
            return self
        lines = [line._replace(text=line.hypothesis or "") for line in self.lines]
        return replace(self, form="rows, with the words in their column of hypotheses", lines=lines)

    def announce(self) -> None:
        """Tell the user which format the text file was taken to have, and warn if in doubt."""
        if self.doubt:
            log.warning("%s is read as %s; %s", self.path, self.form, self.doubt)
        else:
            log.info("%s is read as %s.", self.path, self.form)


def read(
    paths: Sequence[Path], ids: str | None = None, tiers: Sequence[str] = ()
) -> list[TextReading]:
    """Read the words in each text file or folder, guessing the format of each.

    `ids` can say where the utterance id stands on each line: FIRST, LAST or NONE. A text file is
    then read as plain lines, without a guess. `tiers` are the values of --tier.
    """
    if ids is not None and ids not in _FORMS:
        raise UsageError(f"--ids takes one of {', '.join(_FORMS)}")
    choice = TierChoice(tiers)
    texts = [_read_one(path, ids, choice) for path in paths]
    choice.check(paths[0])
    choice.report()
    return texts


def _read_one(path: Path, ids: str | None, tiers: TierChoice) -> TextReading:
    if path.is_dir():
        return _read_folder(path, ids, tiers)
    if annotated.is_annotation(path):
        spoken = enumerate(annotated.spoken_lines(path, tiers), 1)
        lines = [TextLine(text, number, recording=path.stem) for number, text in spoken]
        return TextReading(path, "timed text", lines)
    if path.suffix.lower() in json_lines.SUFFIXES:
        return _read_json(path)
    nist_form = nist.form_of(path)
    if ids is None and nist_form:
        return _read_nist(path, nist_form)
    contents = files.read_text(path)
    written = files.numbered_lines(contents, path)
    sample = _sample(written)
    if ids is None and sample:
        columns = _read_columns(path, written, sample)
        if columns:
            return columns
    place, doubt = (ids, "") if ids else _place_of_ids(path, sample)
    n_line = contents.removesuffix("\n").count("\n") + 1
    return TextReading(
        path, _FORMS[place], _split_lines(written, place), doubt, place, written, n_line
    )


def _read_nist(path: Path, form: str) -> TextReading:
    timed = nist.read(path, form)
    if form == nist.STM:
        lines = [TextLine(line.text, line.number, recording=line.recording) for line in timed]
        return TextReading(path, "STM, with a segment on each line", lines)
    lines = []
    for recording, group in itertools.groupby(timed, lambda word: word.recording):
        words = list(group)
        text = " ".join(word.text for word in words)
        lines.append(TextLine(text, words[0].number, recording=recording))
    return TextReading(path, "CTM, with a word on each line", lines)


def _sample(written: NumberedLines) -> list[str]:
    spread = written[:: len(written) // _SAMPLED_LINES + 1]
    return [line for _, line in spread if not line.startswith(prompts.COMMENT_MARKS)]


def _split_lines(written: NumberedLines, place: str) -> list[TextLine]:
    """Split each line into its utterance id and its words. A line without an id stays whole.

    `place` says where the id stands: FIRST, LAST or NONE.
    """
    if place == NONE:
        # A line that has </s> is from a transcription, even among lines of prose.
        return [
            _with_id_last(line, number) if transcript.END in line else TextLine(line, number)
            for number, line in written
        ]
    split = _with_id_first if place == FIRST else _with_id_last
    return [split(line, number) for number, line in written if not _is_comment(line, place)]


def _is_comment(line: str, place: str) -> bool:
    return line.startswith(prompts.COMMENT_MARKS) and not (place == LAST and prompts.id_last(line))


def _with_id_first(line: str, number: int) -> TextLine:
    name, text = prompts.id_first(line) or (None, line)
    return TextLine(text, number, name)


def _with_id_last(line: str, number: int) -> TextLine:
    name, text = prompts.id_last(line) or (None, line)
    return TextLine(text, number, name and _DECODER_SCORE.sub("", name))


def _place_of_ids(path: Path, sample: Sequence[str]) -> tuple[str, str]:
    """Guess where the utterance id stands on the lines of a text file: FIRST, LAST or NONE.

    `sample` has some of the file's lines. Return the guess, and advice for the user if the guess is
    doubtful. The advice is empty otherwise.
    """
    last_fields = [_with_id_last(line, 0).id for line in sample]
    lasts = [name for name in last_fields if name]
    has_lasts = 2 * len(lasts) > len(sample)
    if has_lasts and (
        path.suffix.lower() in _SPHINX_SUFFIXES
        or sample[0].lower().startswith(transcript.START)
        or 2 * sum(map(line_ids.is_id_like, lasts)) > len(lasts)
    ):
        return LAST, ""
    pairs = [pair for pair in map(prompts.id_first, sample) if pair]
    firsts = [name for name, _ in pairs]
    # A list of single words has no ids, whatever the words look like.
    has_firsts = 2 * len(pairs) > len(sample) and any(text for _, text in pairs)
    if has_firsts and _begins_with_ids(path, sample, firsts):
        return FIRST, ""
    are_single = all(len(name.split()) == 1 for name in lasts)
    if has_lasts and len(lasts) > 1 and are_single and line_ids.are_distinct(lasts):
        return LAST, f"if {some_of(lasts, 3)} are words, give --ids {NONE}"
    if has_firsts and line_ids.are_distinct(firsts) and all(map(_has_digit, firsts)):
        return NONE, f"if {some_of(firsts, 3)} are ids and not words, give --ids {FIRST}"
    return NONE, ""


def _has_digit(name: str) -> bool:
    return any(map(str.isdecimal, name))


def _begins_with_ids(path: Path, sample: Sequence[str], firsts: Sequence[str]) -> bool:
    if path.name.endswith(prompts.LIBRISPEECH_SUFFIX) or _is_kaldi_text(path):
        return True
    if line_ids.look_like_ids(firsts):
        return True
    if not line_ids.are_distinct(firsts) or path.suffix.lower() in _DICTIONARY_SUFFIXES:
        return False
    n_tabbed = sum(map(_is_name_and_sentence, sample))
    return 2 * n_tabbed > len(sample) or line_ids.name_recordings(firsts, path.parent)


def _is_kaldi_text(path: Path) -> bool:
    return path.name == "text" and (
        kaldi.is_folder(path.parent) or path.with_name("utt2spk").exists()
    )


def _is_name_and_sentence(line: str) -> bool:
    """Return whether a line looks like an utterance id, a tab and a sentence.

    A line of a frequency list, which has a word, a tab and a count, does not qualify.
    """
    name, _, text = line.partition("\t")
    is_name = " " not in name and name[-1].isalnum()
    return is_name and (" " in text or (name.isdecimal() and bool(text)))


def _read_columns(path: Path, written: NumberedLines, sample: Sequence[str]) -> TextReading | None:
    """Read JSON Lines, Festival's prompts or a table. Return None for a file of plain lines."""
    if written[0][1].lstrip("[ ").startswith('{"'):
        return _read_json(path)
    if 2 * sum(bool(prompts.festival(line)) for line in sample) > len(sample):
        return _read_festival(path, written)
    header = _header(path, written)
    if header:
        column = tables.column_roles(tuple(header.names))["text"]
        lines = _lines_of_rows(table.read(path, header), path)
        return TextReading(path, f"a table, with the words in its column {column}", lines)
    listed = _read_headerless(path, sample)
    if listed:
        return listed
    if path.suffix.lower() == ".csv":
        cause = (
            f"has no header that names a column of text ({', '.join(tables.COLUMNS['text'][:3])})"
        )
        raise InputError(f"{cause}; add one, or give --ids {NONE} if it has only words", path)
    return None


def _read_festival(path: Path, written: NumberedLines) -> TextReading:
    lines = []
    for number, line in written:
        prompt = prompts.festival(line)
        if prompt:
            name, text = prompt
            lines.append(TextLine(text, number, name))
        elif not line.startswith(prompts.COMMENT_MARKS):
            raise InputError("""expected '( id "words" )', like the other lines""", path, number)
    return TextReading(path, "Festival's prompts", lines)


def _header(path: Path, written: NumberedLines) -> table.Header | None:
    """Return the file's header if it is a table with a column of text, or else None."""
    number, first = written[0]
    if path.suffix.lower() in tables.SUFFIXES:
        name = table.column_name(first)
        if name in tables.COLUMNS["text"]:
            return table.Header([name], "\t", number)  # a lone column may hold unquoted commas
        return table.find_header(path, lambda names: "text" in tables.column_roles(tuple(names)))
    # In any other file, a line further down that reads "file, text" is more likely a sentence.
    names = [table.column_name(cell) for cell in _DELIMITER.split(first)]
    if tables.is_enough(names) and not line_ids.is_id_like(first.split()[0]):
        return table.find_header(path, tables.is_enough)
    return None


def _read_json(path: Path) -> TextReading:
    return TextReading(path, "JSON Lines", _lines_of_rows(list(json_lines.read(path)), path))


def _lines_of_rows(rows: Sequence[table.Row], path: Path) -> list[TextLine]:
    """Return a TextLine for each row of a table or a JSON Lines file.

    Rows that have a start time are sorted by it, so that the segments of a recording are in order.
    """
    timed = []
    for row in rows:
        roles = tables.column_roles(tuple(row.cells))
        if "text" not in roles:
            raise InputError("expected the key text, with the words", path, row.line)
        cells = {role: row.cells[name] for role, name in roles.items()}
        recording = bare(cells.get("audio", "")) or None
        start = times.seconds(cells.get("start", ""))
        is_segment = start >= 0  # False if there is no start, which gives NaN
        name = cells.get("id") or (None if is_segment else recording)
        hypothesis = next((row.cells[key] for key in _HYPOTHESIS_COLUMNS if key in row.cells), None)
        line = TextLine(cells["text"], row.line, name, recording, hypothesis)
        timed.append((start if is_segment else 0, line))
    return [line for _, line in sorted(timed, key=lambda pair: pair[0])]


class _Rows(Collector):
    """A Collector that only stores the id and the text of each utterance, without checks.

    It is used when only the words are wanted. No audio is read, so the ids need not be valid file
    names.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(FileIndex(folder, ()))
        self.lines: list[TextLine] = []

    def add(self, utterance: Utterance) -> None:
        self.lines.append(TextLine(utterance.text, utterance.line or 0, utterance.id))


def _read_headerless(path: Path, sample: Sequence[str]) -> TextReading | None:
    rows = _Rows(path.parent)
    split_lines = [line.split("\t") for line in sample]
    n_with_columns = sum(len(cells) > 2 and " " in "".join(cells[1:]) for cells in split_lines)
    has_tab_columns = 2 * n_with_columns > len(sample)
    if has_tab_columns and line_ids.look_like_ids([cells[0] for cells in split_lines]):
        delimiter: str | None = "\t"
    elif 2 * sum("|" in line for line in sample) >= len(sample):
        delimiter = headerless.delimiter_of(path, rows)
    else:
        delimiter = None
    if delimiter is None:
        return None
    headerless.read(path, delimiter, rows)
    rows.finish()  # which raises the faults
    marks = "bars" if delimiter == "|" else "tabs"
    return TextReading(path, f"a list with {marks}, whose first column is the id", rows.lines)


def _read_folder(folder: Path, ids: str | None, tiers: TierChoice) -> TextReading:
    """Read the words of all the transcripts in a folder.

    If the folder has a file named text or metadata.csv, only that file is read. Otherwise, a folder
    with audio is read as a corpus, unless `ids` is given. In any other case, all its text files and
    annotations are read.
    """
    for name in _LISTS_OF_A_FOLDER:
        if (folder / name).is_file():
            return _read_one(folder / name, ids, tiers)
    paths = walk(folder)
    if ids is None and any(map(has_audio_suffix, paths)):
        return _read_corpus(folder, tiers)
    plain = [path for path in paths if path.suffix.lower() in sidecars.SUFFIXES]
    timed = list(filter(annotated.is_annotation, paths))
    # If a recording has two files, the later wins: the plain text, unless --tier is given.
    ranked = [*plain, *timed] if tiers.names else [*timed, *plain]
    sources = {
        str(path.relative_to(folder).with_suffix("")): path
        for path in ranked
        if sidecars.may_be_transcript(path)
    }
    if not sources:
        raise InputError("has no .txt or .lab files, and no annotations or subtitles", folder)
    lines: list[TextLine] = []
    forms = set()
    for name, path in sorted(sources.items()):
        text = _read_one(path, ids, tiers)
        forms.add(text.form)
        file_lines = text.lines or [TextLine("", 1)]  # nothing was said in this recording
        lines += (line if line.id else line._replace(recording=name) for line in file_lines)
    return TextReading(folder, f"{len(sources)} files of {' and '.join(sorted(forms))}", lines)


def _read_corpus(folder: Path, tiers: TierChoice) -> TextReading:
    utterances = layouts.read(None, folder, tiers).utterances
    lines = []
    for utterance in sorted(utterances, key=lambda utterance: utterance.span or (0, 0)):
        recording = bare(str(utterance.audio)) if utterance.audio else None
        lines.append(TextLine(utterance.text, utterance.line or 0, utterance.id, recording))
    return TextReading(folder, "a corpus with its audio", lines)

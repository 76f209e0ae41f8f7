"""Read files that have one utterance on each line, with its id.

Three forms are recognised: Sphinx's `<s> words </s> (id)`, Kaldi's and LibriSpeech's `id words`,
and Festival's `( id "words" )`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.fileids import FileList
from pstrain.corpus.utterance import Utterance
from pstrain.errors import Kind
from pstrain.formats.text import transcript
from pstrain.storage import files

LIBRISPEECH_SUFFIX = ".trans.txt"
COMMENT_MARKS = ("#", ";")
_FESTIVAL = re.compile(r'\(\s*(\S+)\s+["\u201c](.*)["\u201d]\s*\)')
Form = Callable[[str], tuple[str, str] | None]  # gives a line's id and text, or None


def festival(line: str) -> tuple[str, str] | None:
    """Return the id and the text of a line `( id "words" )`, or None for any other line."""
    match = _FESTIVAL.fullmatch(line)
    return (match[1], re.sub(r"\\(.)", r"\1", match[2])) if match else None


def id_last(line: str) -> tuple[str, str] | None:
    """Return the id and the text of a line `words (id)`, or None for any other line."""
    text, name = transcript.split_off_id(line)
    return None if name is None else (name, text.rstrip())


def id_first(line: str) -> tuple[str, str] | None:
    """Return the id and the text of a line `id words`, or None if it starts with <s> or "("."""
    name, *text = line.split(None, 1)
    return None if name.lower().startswith((transcript.START, "(")) else (name, "".join(text))


_FORMS: dict[Form, str] = {
    festival: '( id "words" )',
    id_last: "<s> words </s> (id)",
    id_first: "id words",
}


def lines_of(path: Path) -> list[tuple[int, str]]:
    """Return the number and the text of each line that is neither blank nor a comment."""
    lines = files.read_lines(path)
    return [(number, line) for number, line in lines if not line.startswith(COMMENT_MARKS)]


def read(path: Path, collector: Collector) -> None:
    """Detect which form a file's lines have, and add its utterances to `collector`."""
    lines = lines_of(path)
    sample = [line for _, line in lines[:: len(lines) // 200 + 1]]
    form = max(_FORMS, key=lambda form: _evidence(form, sample, collector))
    expected = _FORMS[form] if any(map(form, sample)) else "<s> words </s> (id)' or 'id words"
    file_list = FileList(path)
    parsed = [form(line) for _, line in lines]
    if len(file_list.entries) == len(lines):
        has_ids = any(
            form is id_last or file_list.has(name) or collector.audio.find(name)
            for name, _ in filter(None, parsed)
        )
        if not has_ids:  # each line is only words, and the .fileids gives its id
            pairs = zip(file_list.entries, lines, strict=True)
            parsed = [(entry.id, line) for entry, (_, line) in pairs]
    utterances = []
    for (number, _), name_and_text in zip(lines, parsed, strict=True):
        if name_and_text is None:
            collector.fault(Kind.BAD_FORM, f"has no id; expected '{expected}'", path, number)
            continue
        name, text = name_and_text
        speaker = name.partition("-")[0] if path.name.endswith(LIBRISPEECH_SUFFIX) else None
        utterances.append(Utterance(name, None, text, path, number, speaker))
    file_list.add(utterances, collector)


def _evidence(form: Form, lines: list[str], collector: Collector) -> tuple[int, bool]:
    """Score how well one format of line, such as `id words`, explains a file's `lines`.

    `form` parses a line into an id and a text. Return how many of those ids match a recording, and
    whether most lines can be parsed. When formats are compared, the number of matches matters more,
    because a line such as `u1 yes (laughs)` can be parsed in two formats.
    """
    names = [parsed[0] for parsed in map(form, lines) if parsed]
    n_found = len({name for name in names if collector.audio.find(name)})
    fits_most = 2 * len(names) > len(lines)
    return n_found, fits_most

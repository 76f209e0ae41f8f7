"""Files with an utterance on each line: Sphinx's form, `id words`, and Festival's prompts."""

import re
from collections.abc import Callable
from pathlib import Path

from pstrain.corpus.layouts.collector import Collector
from pstrain.corpus.layouts.fileids import FileList
from pstrain.corpus.utterance import Utterance
from pstrain.formats.text import transcript
from pstrain.storage import files

LIBRISPEECH_SUFFIX = ".trans.txt"
_FESTIVAL = re.compile(r'\(\s*(\S+)\s+["\u201c](.*)["\u201d]\s*\)')
Form = Callable[[str], tuple[str, str] | None]  # gives a line's id and text


def festival(line: str) -> tuple[str, str] | None:
    match = _FESTIVAL.fullmatch(line)
    return (match[1], re.sub(r"\\(.)", r"\1", match[2])) if match else None


def id_last(line: str) -> tuple[str, str] | None:
    name = transcript.parse(line).id if line.endswith(")") else None
    return None if name is None else (name, line.rpartition("(")[0].rstrip())


def id_first(line: str) -> tuple[str, str] | None:
    name, *text = line.split(None, 1)
    return None if name.lower().startswith((transcript.START, "(")) else (name, "".join(text))


_FORMS: dict[Form, str] = {
    festival: '( id "words" )',
    id_last: "<s> words </s> (id)",
    id_first: "id words",
}


def read(path: Path, collector: Collector) -> None:
    lines = [(n, line) for n, line in files.read_lines(path) if not line.startswith(("#", ";"))]
    sample = [line for _, line in lines[:: len(lines) // 200 + 1]]
    form = max(_FORMS, key=lambda form: _evidence(form, sample, collector))
    expected = _FORMS[form] if any(map(form, sample)) else "<s> words </s> (id)' or 'id words"
    file_list = FileList(path)
    parsed = [form(line) for _, line in lines]
    if len(file_list.entries) == len(lines) and not any(
        form is id_last or file_list.has(name) or collector.audio.find(name)
        for name, _ in filter(None, parsed)
    ):  # the lines have no ids
        parsed = [(e.id, line) for e, (_, line) in zip(file_list.entries, lines, strict=True)]
    utterances = []
    for (number, _), name_and_text in zip(lines, parsed, strict=True):
        if name_and_text is None:
            collector.fault("form", f"has no id; expected '{expected}'", path, number)
            continue
        name, text = name_and_text
        speaker = name.partition("-")[0] if path.name.endswith(LIBRISPEECH_SUFFIX) else None
        utterances.append(Utterance(name, None, text, path, number, speaker))
    file_list.add(utterances, collector)


def _evidence(form: Form, lines: list[str], collector: Collector) -> tuple[int, bool]:
    """Count the recordings that a form finds: `u1 yes (laughs)` fits two forms."""
    names = [parsed[0] for parsed in map(form, lines) if parsed]
    return len({name for name in names if collector.audio.find(name)}), 2 * len(names) > len(lines)

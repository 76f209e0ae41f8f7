"""Count the errors in a file of hypotheses, against a file of references."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pstrain import files
from pstrain.calls import public
from pstrain.decoding.evaluation import spoken
from pstrain.decoding.scoring import EditAlignment, ErrorRates, Rate, ScoringStyle
from pstrain.errors import InputError, some_of
from pstrain.files import Place
from pstrain.formats import transcript
from pstrain.formats.transcript import Line
from pstrain.text.dictionaries import language_of
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

_SCORE = re.compile(r"\s+-?\d+$")  # a decoder writes it after the id


@dataclass(frozen=True)
class Comparison:
    """The error rates of some hypotheses, and how each pairs with its reference."""

    words: Rate  # or characters, if those were counted
    sentences: Rate
    alignments: list[EditAlignment]


@public
def score(
    reference: Place,
    hypotheses: Place,
    *,
    language: str | None = None,
    characters: bool = False,
    cased: bool = False,
) -> Comparison:
    """Compare two files of utterances, by their ids or else line by line.

    Fillers, the numbers of pronunciations and punctuation do not count, nor does letter case
    unless `cased` is set. With a `language`, numbers are read out. A reference with no hypothesis
    counts as deleted.
    """
    style, paths = ScoringStyle(cased, characters), (Path(reference), Path(hypotheses))
    said, heard = _by_id(*paths)
    if not said:
        raise InputError("holds no utterances", paths[0])
    if extra := [name for name in heard if name not in said]:
        if len(extra) == len(heard):
            raise InputError(
                f"has none of the ids of {paths[0]}, but {some_of(extra, 3)}", paths[1]
            )
        log.warning("hypotheses left out, having no reference: %s", some_of(extra, 3))
    if missing := [name for name in said if name not in heard]:
        log.warning("references counted as deleted, having no hypothesis: %s", some_of(missing, 3))
    lexicon, alignments = Lexicon((), language=language_of(language, ())), []
    for name, line in said.items():
        words = spoken(heard[name].words if name in heard else (), lexicon)
        texts = spoken(line.words, lexicon, [word.lower() for word in words]), words
        alignments.append(EditAlignment.of(name, *map(style.units, texts)))
    rates = ErrorRates.of(alignments, [], 0)
    return Comparison(rates.words, rates.sentences, alignments)


def _by_id(*paths: Path) -> list[dict[str, Line]]:
    """Read both files. A file whose lines do not end in ids may begin them with the other's."""
    texts = [_read(path) for path in paths]
    known = [{_first_word(line) if line.id is None else line.id for line in each} for each in texts]
    shared = known[0] & known[1]
    for index, lines in enumerate(texts):
        has_others = any(line.id is not None for line in texts[1 - index])
        are_ids = len(known[index]) == len(lines) and 2 * len(shared) > len(lines)
        # Two lists of sentences may well begin with the same words, but those hold no digits.
        are_ids &= has_others or all(re.search(r"\d", name) for name in shared)
        if are_ids and all(line.id is None for line in lines):
            texts[index] = [Line(x.words[1:], _first_word(x), x.number) for x in lines]
    if all(any(line.id is not None for line in lines) for lines in texts):
        return list(map(_indexed, texts, _without_folders(texts), paths))
    # A blank line is an empty hypothesis, if the count of lines shows that it is one.
    if len(texts[0]) != len(texts[1]):
        texts = [_read(path, blanks=True) for path in paths]
    if len(texts[0]) != len(texts[1]):
        cause = (
            f"has {len(texts[1])} lines for the {len(texts[0])} of {paths[0]}, and no ids to pair"
        )
        raise InputError(cause, paths[1])
    names = [f"line {line.number}" for line in texts[0]]
    return [dict(zip(names, lines, strict=True)) for lines in texts]


def _read(path: Path, *, blanks: bool = False) -> list[Line]:
    lines = enumerate(files.read_text(path).removesuffix("\n").split("\n"), 1)
    parsed = (transcript.parse(text.strip(), n) for n, text in lines if blanks or text.strip())
    return [line._replace(id=line.id and _SCORE.sub("", line.id)) for line in parsed]


def _first_word(line: Line) -> str:
    return line.words[0] if line.words else ""


def _without_folders(texts: list[list[Line]]) -> list[list[str | None]]:
    """Return the ids. A decoder writes a file's path, where a transcription has its name."""
    whole = [[line.id for line in lines] for lines in texts]
    bare = [[name and PurePosixPath(name).name for name in names] for names in whole]
    return (
        bare if all(len(set(a)) == len(set(b)) for a, b in zip(bare, whole, strict=True)) else whole
    )


def _indexed(lines: list[Line], names: list[str | None], path: Path) -> dict[str, Line]:
    indexed: dict[str, Line] = {}
    for line, name in zip(lines, names, strict=True):
        if not name:
            raise InputError("has no id, unlike other lines", path, line.number)
        if indexed.setdefault(name, line) is not line:
            raise InputError(f"{name} is also on line {indexed[name].number}", path, line.number)
    return indexed

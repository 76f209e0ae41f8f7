"""Pair each reference transcript with its hypothesis, for `pstrain score`.

Lines are paired by utterance id if both files have ids, and in order otherwise. The first word of a
line may be an id or a spoken word, so a file can be parsed in several ways. Each way is called a
reading. The readings of the two files are compared, to find a pair whose ids agree.
"""

import functools
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pstrain.corpus.layouts import line_ids
from pstrain.corpus.layouts.listing import bare
from pstrain.corpus.layouts.words import FIRST, LAST, NONE, TextLine, TextReading
from pstrain.errors import InputError, some_of
from pstrain.text import spelling

log = logging.getLogger(__name__)

# The unigram probability above which a first field is taken for an English word. "Go" and "stop"
# are commoner than this, and people's names are rarer.
_COMMON_WORD = 1e-4
_SENTENCE_ENDS = (".", "!", "?")

Key = Callable[[str], str]  # gives the form in which ids are compared


class PairedTexts(NamedTuple):
    """One utterance's name, its reference text (`said`) and its hypothesis (`heard`)."""

    name: str
    said: str
    heard: str


def pair(said: TextReading, heard: TextReading, *, may_reread: bool) -> list[PairedTexts]:
    """Pair each line of the references `said` with its line of the hypotheses `heard`.

    If `may_reread` is set, a file may be read again with its ids in another position, when that
    makes them match the ids of the other file.
    """
    found = _readings_with_shared_ids(said, heard, may_reread)
    if found:
        return _by_id(*found)
    if _is_one_recording(said, heard) or _is_one_recording(heard, said):
        return _as_wholes(said, heard)
    if _names(said) and _names(heard):
        cause = f"has none of the ids of {said.path}, but {some_of(_names(heard), 3)}"
        raise InputError(cause, heard.path)
    return _in_order(said, heard)


def _names(text: TextReading) -> list[str]:
    names = [line.id or line.recording for line in text.lines]
    return [name for name in names if name]


def _is_sure(text: TextReading) -> bool:
    """Return whether a transcript file, judged by itself, clearly has utterance ids."""
    return text.ids != NONE and not text.doubt and bool(_names(text))


def _readings(text: TextReading, may_reread: bool) -> Iterator[TextReading]:
    """Yield each way to split a file's lines into utterance ids and words, the likeliest first.

    With `may_reread`, this also tries the ids at the other end of each line.
    """
    if text.ids != NONE and any(line.id for line in text.lines):
        yield text
    if any(line.recording for line in text.lines):
        yield _by_recording(text)
    if may_reread and text.ids:
        yield from (text.with_ids(place) for place in (LAST, FIRST) if place != text.ids)


def _by_recording(text: TextReading) -> TextReading:
    """Join the lines of each recording into one line, whose id is the recording's name."""
    groups = defaultdict(list)
    for line in text.lines:
        groups[line.recording or line.id].append(line)
    lines = [TextLine(_joined(group), group[0].number, name) for name, group in groups.items()]
    return replace(text, lines=lines)


def _joined(lines: Sequence[TextLine]) -> str:
    return " ".join(line.text for line in lines)


def _readings_with_shared_ids(
    said: TextReading, heard: TextReading, may_reread: bool
) -> tuple[TextReading, TextReading, Key] | None:
    """Find where the ids are in the references and the hypotheses, so that the two files agree.

    Return both files as parsed in that way, and the function that normalises their ids. Return None
    if no way of parsing gives them the same ids.
    """
    either_is_sure = _is_sure(said) or _is_sure(heard)
    # This is lazy, because the first pair usually fits, and each other one parses a file again.
    pairs = (
        (ours, theirs)
        for ours in _readings(said, may_reread)
        for theirs in _readings(heard, may_reread)
    )
    for ours, theirs in pairs:
        # The files whose ids are in the same position as when they were first parsed.
        as_read = [text for text, new in ((said, ours), (heard, theirs)) if text.ids == new.ids]
        if either_is_sure and not any(map(_is_sure, as_read)):
            continue
        key = _best_key(_names(ours), _names(theirs), ignores_case=either_is_sure)
        shared = {*map(key, _names(ours))} & {*map(key, _names(theirs))}
        if not shared:
            continue
        if len(as_read) == 2:
            return ours, theirs, key
        are_most = 2 * len(shared) > min(len(ours.lines), len(theirs.lines))
        if either_is_sure:
            if any(map(line_ids.is_id_like, shared)) or (are_most and not _is_title(ours, theirs)):
                return ours, theirs, key
        elif are_most and LAST in (ours.ids, theirs.ids):
            return ours, theirs, key
        elif are_most and _first_words_are_ids(ours, theirs):
            return replace(ours, doubt=_doubt(ours, theirs)), theirs, key
    return None


def _best_key(ours: Sequence[str], theirs: Sequence[str], *, ignores_case: bool) -> Key:
    """Return the function that normalises utterance ids so that two files share the most.

    `ours` are the ids of the references, and `theirs` are those of the hypotheses. A decoder may
    write a whole path where a reference has only the file's name. So the last one or two parts of
    each path are tried too, provided that the ids of each file stay distinct.
    """

    @functools.cache
    def key_of(n_part: int, is_folded: bool) -> Key:
        @functools.cache
        def key(name: str) -> str:
            ending = "/".join("_".join(bare(name).split()).split("/")[-n_part:])
            return ending.casefold() if is_folded else ending

        return key

    exact = key_of(0, False)  # 0 keeps every part
    sizes = [len({*map(exact, names)}) for names in (ours, theirs)]
    best = exact
    most = 0
    for is_folded, n_part in itertools.product(sorted({False, ignores_case}), (0, 2, 1)):
        key = key_of(n_part, is_folded)
        our_keys = {*map(key, ours)}
        their_keys = {*map(key, theirs)}
        n_shared = len(our_keys & their_keys)
        if [len(our_keys), len(their_keys)] == sizes and n_shared > most:
            best = key
            most = n_shared
        if most == min(sizes):
            break
    return best


def _is_title(ours: TextReading, theirs: TextReading) -> bool:
    """Return whether the utterance ids of two transcript files match only by accident.

    That happens if one file is named after its first word, as hello.srt may be. Its id is then
    "hello", and the first word of the other file is mistaken for the same id.
    """
    named, other = (ours, theirs) if ours.ids is None else (theirs, ours)
    if named.ids is not None or len(named.lines) != 1:
        return False
    name = [spelling.loose(named.lines[0].id or "")]
    begins_with_name = _plain_words(named.lines[0].text)[:1] == name
    return begins_with_name and _plain_words(other.lines[0].text)[:1] != name


def _plain_words(text: str) -> list[str]:
    return [spelling.loose(spelling.bare(word)) for word in text.split()]


def _first_words_are_ids(ours: TextReading, theirs: TextReading) -> bool:
    """Return whether the lines of two transcript files begin with ids, and not spoken words.

    `ours` is the references and `theirs` is the hypotheses. Both were parsed as if each line began
    with an utterance id.
    """
    names = _names(ours)
    other_names = _names(theirs)
    if not any(line.text for line in ours.lines):
        return False
    shared = {*map(bare, names)} & {*map(bare, other_names)}
    if 2 * sum(map(line_ids.is_id_like, shared)) >= max(1, len(shared)):
        return True
    are_distinct = line_ids.are_distinct(names) or line_ids.are_distinct(other_names)
    if not are_distinct or len(names) == 1:
        return False
    if _are_reordered(ours, theirs):
        return True
    return not (_has_misheard_start(ours, theirs) or _begin_like_sentences(ours))


def _has_misheard_start(ours: TextReading, theirs: TextReading) -> bool:
    """Return whether some reference line and its hypothesis begin differently but share words.

    That suggests that the first field of a line is not an utterance id, but a word that the
    recogniser got wrong.
    """
    if len(ours.lines) != len(theirs.lines):
        return False
    return any(
        said.id != heard.id and not {*_plain_words(said.text)}.isdisjoint(_plain_words(heard.text))
        for said, heard in zip(ours.lines, theirs.lines, strict=True)
    )


def _are_reordered(ours: TextReading, theirs: TextReading) -> bool:
    """Return whether two transcript files have their shared utterance ids in different orders."""
    uses = [Counter(_names(text)) for text in (ours, theirs)]
    shared = {name for name in uses[0] if uses[0][name] == uses[1][name] == 1}
    our_order = [name for name in _names(ours) if name in shared]
    their_order = [name for name in _names(theirs) if name in shared]
    return our_order != their_order


def _begin_like_sentences(text: TextReading) -> bool:
    """Return whether at least half of a file's lines seem to begin with a word, not an id."""
    firsts = [spelling.loose(spelling.bare(line.id or "")) for line in text.lines]
    common = _common_english_words(firsts)
    n_line_with = Counter(word for line in text.lines for word in {*_plain_words(line.text)})
    n_word = 0
    for word, line in zip(firsts, text.lines, strict=True):
        is_letter = len(word) == 1 and word != "i"  # as the ids a, b and c are
        n_this_line = 1 if word in _plain_words(line.text) else 0
        is_in_other_lines = n_line_with[word] > n_this_line
        is_known = word in common or is_in_other_lines
        if _is_punctuated_sentence(line) or (is_known and not is_letter):
            n_word += 1
    return 2 * n_word >= len(text.lines)


def _common_english_words(words: Sequence[str]) -> set[str]:
    from pocketsphinx import LogMath, NGramModel, get_model_path

    english = NGramModel.readfile(get_model_path("en-us/en-us.lm.bin"))
    least = LogMath().log(_COMMON_WORD)
    return {word for word in words if word and word.isascii() and english.prob([word]) >= least}


def _is_punctuated_sentence(line: TextLine) -> bool:
    """Return whether a line's supposed utterance id is just the first word of a sentence.

    "Turn left." is an example: it begins with a capital, goes on in lower case, and ends as a
    sentence does.
    """
    begins_with_capital = (line.id or "").istitle() and line.text[:1].islower()
    return begins_with_capital and line.text.endswith(_SENTENCE_ENDS)


def _doubt(ours: TextReading, theirs: TextReading) -> str:
    """Return advice for the user if the fields taken as utterance ids may be words, or ""."""
    names = _names(ours)
    if _are_reordered(ours, theirs) or all(map(line_ids.is_id_like, names)):
        return ""
    return f"if {some_of(names, 3)} are words and not ids, give --ids {NONE}"


def _by_id(said: TextReading, heard: TextReading, key: Key) -> list[PairedTexts]:
    said.announce()
    heard.announce()
    references = _indexed(said, key)
    hypotheses = _indexed(heard, key)
    extra = [line.id for name, line in hypotheses.items() if name not in references]
    if extra:
        log.warning(
            "hypotheses that are left out because they have no reference (%d): %s",
            len(extra),
            some_of(extra, 3),
        )
    missing = [line.id for name, line in references.items() if name not in hypotheses]
    if missing:
        log.warning(
            "references that count as deleted because they have no hypothesis (%d): %s",
            len(missing),
            some_of(missing, 3),
        )
    return [
        PairedTexts(line.id or "", line.text, hypotheses[name].text if name in hypotheses else "")
        for name, line in references.items()
    ]


def _indexed(text: TextReading, key: Key) -> dict[str, TextLine]:
    """Map each utterance id of a transcript file, normalised by `key`, to its line.

    Raise an InputError if a line has no id, or if one id has two different texts.
    """
    indexed: dict[str, TextLine] = {}
    repeats = []
    for line in text.lines:
        if not line.id:
            raise InputError("has no id, unlike other lines", text.path, line.number)
        first = indexed.setdefault(key(line.id), line)
        if first.text.split() != line.text.split():
            cause = f"{line.id} is also on line {first.number}, with other words"
            raise InputError(cause, text.path, line.number)
        if first is not line:
            repeats.append(line.id)
    if repeats:
        log.warning("%s repeats lines, which count once: %s", text.path, some_of(repeats, 3))
    return indexed


def _is_one_recording(text: TextReading, other: TextReading) -> bool:
    """Return whether two transcript files should each be scored whole, as one recording.

    That is so if `text` holds the words of a single recording, and `other` does not name several.
    """
    if len({*_names(other)}) > 1:
        return False
    if text.ids == NONE:
        return len(text.lines) == 1 and len(other.lines) > 1
    is_unnamed = all(line.recording and not line.id for line in text.lines)
    return is_unnamed and len({*_names(text)}) == 1 and not any(line.id for line in other.lines)


def _as_wholes(said: TextReading, heard: TextReading) -> list[PairedTexts]:
    said.announce()
    heard.announce()
    log.info("Each file is taken as the words of one recording.")
    return [PairedTexts(said.path.stem, _joined(said.lines), _joined(heard.lines))]


def _in_order(said: TextReading, heard: TextReading) -> list[PairedTexts]:
    if len(said.lines) == len(heard.lines):
        pairs = list(zip(said.lines, heard.lines, strict=True))
    elif said.n_line and said.n_line == heard.n_line:  # then a blank line is an empty utterance
        pairs = list(zip(_with_blanks(said), _with_blanks(heard), strict=True))
    elif not heard.lines:
        raise InputError("holds no utterances", heard.path)
    else:
        cause = f"has {len(heard.lines)} lines for the {len(said.lines)} of {said.path}"
        advice = f"if each line begins with an id, give --ids {FIRST}"
        raise InputError(f"{cause}, and no ids to pair them by; {advice}", heard.path)
    said.announce()
    heard.announce()
    log.info("The lines are paired in order. If each begins with an id, give --ids %s.", FIRST)
    return [PairedTexts(f"line {ours.number}", ours.text, theirs.text) for ours, theirs in pairs]


def _with_blanks(text: TextReading) -> list[TextLine]:
    """Return a transcript file's lines, with an empty utterance for each blank line."""
    by_number = {line.number: line for line in text.lines}
    return [by_number.get(number, TextLine("", number)) for number in range(1, text.n_line + 1)]

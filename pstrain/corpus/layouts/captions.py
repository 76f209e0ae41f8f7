"""Extract the spoken words from subtitles.

Speakers' names, descriptions of sounds such as [music], and repeated lines are removed.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from pstrain.formats.annotations.subtitles.document import Cue, TextRun

_NOTES = re.compile("[\u2669-\u266c\U0001f3b5\U0001f3b6]")  # around words that are sung
_TURN_MARK = re.compile(r"^\s*(?:>{2,}|[-\u2010-\u2014](?!\d))\s*")
_SOUND = re.compile(r"\[[^][]*\]:?|\u3010[^\u3011]*\u3011|(?<!\S)\*[^*\n]+\*(?!\S)")
_PARENTHESES = re.compile(r"[(\uff08]([^()\uff08\uff09]*)[)\uff09]:?")
# Up to three words and a colon, such as "DR. SMITH:" or "MAN #2 (V.O.):". 9:00 is not one.
_LABEL = re.compile(
    r"([^\W\d_][\w.'\u2019-]*(?: [\w.'\u2019#&-]+){0,2})"
    r" ?(?:[(\[][^()[\]]*[)\]])? ?(?::(?![\d/])|\uff1a)"
)
_NUMBERED_SPEAKER = re.compile(r"speaker[ _]?\d+", re.IGNORECASE)  # as recognisers name them
_WITHIN_SENTENCE = re.compile(r"[\w,;]\s*\Z")
_WORDS_IN_A_SOUND = 2  # more words in brackets, within a sentence, are a spoken aside
_NEARLY_ALL = 0.8  # if this share of the cues have a label, any label that recurs is a name
_FLASH_SECONDS = 0.05  # automatic captions repeat each line in a cue that is shorter than this
_ROLLING_GAP_SECONDS = 0.1  # a rolling caption follows the last one at once
_MIN_ROLLS = 3  # fewer repeated lines may be chance, and not rolling captions


def speech(cues: Sequence[Cue]) -> list[list[TextRun]]:
    """Return the spoken text of each cue (one timed subtitle), divided by speaker.

    The cues must be in the order of time.
    """
    lines = [_lines(cue) if cue.is_dialogue else [] for cue in cues]
    lines = _without_repeats(cues, lines)
    names = _usual_names(lines)
    spoken = []
    for cue_lines in lines:
        runs = []
        for speaker, group in itertools.groupby(cue_lines, key=lambda line: line.speaker):
            text = _without_sounds("\n".join(_without_label(line.text, names) for line in group))
            if any(character.isalnum() for character in text):
                runs.append(TextRun(speaker, text))
        spoken.append(runs)
    return spoken


def _lines(cue: Cue) -> list[TextRun]:
    lines = ((run.speaker, line.split()) for run in cue.runs for line in run.text.split("\n"))
    return [TextRun(speaker, " ".join(words)) for speaker, words in lines if words]


def _without_repeats(cues: Sequence[Cue], lines: list[list[TextRun]]) -> list[list[TextRun]]:
    """Return the lines of text of each subtitle cue, without the lines that are repeats.

    `lines` has the lines of each cue. A cue that is an exact copy of an earlier one loses all its
    lines. In rolling captions, each cue shows the last lines of the previous cue above its new
    line, and those old lines are removed too.
    """
    new_lines = []
    seen = set()
    for cue, cue_lines in zip(cues, lines, strict=True):
        key = cue.start.seconds, cue.end.seconds, tuple(cue_lines)
        new_lines.append([] if key in seen and cue.end.seconds > cue.start.seconds else cue_lines)
        seen.add(key)
    shown = [index for index, cue_lines in enumerate(new_lines) if cue_lines]
    n_rolled = {}  # the number of repeated lines, by the index of the cue
    n_possible = 0  # cues that could have repeated a line
    has_flash = False
    for before, index in itertools.pairwise(shown):
        is_flash = cues[index].end.seconds - cues[index].start.seconds < _FLASH_SECONDS
        follows = cues[index].start.seconds - cues[before].end.seconds < _ROLLING_GAP_SECONDS
        most = len(lines[index]) if is_flash else len(lines[index]) - 1
        if most > 0:
            n_possible += 1
        for count in range(most, 0, -1):
            if lines[before][-count:] == lines[index][:count]:
                n_rolled[index] = count
                has_flash |= is_flash and follows
                break
    is_rolling = has_flash or (len(n_rolled) >= _MIN_ROLLS and 2 * len(n_rolled) > n_possible)
    if not is_rolling:
        return new_lines
    return [cue_lines[n_rolled.get(index, 0) :] for index, cue_lines in enumerate(new_lines)]


def _usual_names(lines: Sequence[Sequence[TextRun]]) -> set[str]:
    """Return the speakers' names that begin subtitles, such as "Ann" in "Ann: Hello".

    `lines` has the lines of each subtitle. A word before a colon can also be speech, as in
    "Listen:". So it counts as a name only if it recurs, or if most subtitles begin in this way.
    """
    firsts = [_TURN_MARK.sub("", cue_lines[0].text) for cue_lines in lines if cue_lines]
    labels = [match[1] for match in map(_LABEL.match, firsts) if match]
    uses = Counter(label for label in labels if not any(map(str.islower, label.split())))
    are_usual = uses.total() > 1 and 2 * uses.total() > len(firsts)
    names = {label for label, count in uses.items() if are_usual or count > 1}
    # The captions of a meeting begin with each person's account name, such as bo.ek.
    if len(labels) >= _NEARLY_ALL * len(firsts) and len(set(labels)) > 1:
        names |= {label for label, count in Counter(labels).items() if count > 1}
    return names


def _without_label(line: str, names: set[str]) -> str:
    """Remove the speaker's name, a leading ">>" or dash, and music notes from a subtitle.

    `line` is one line of the subtitle. `names` has the speakers' names that are recognised even if
    they are not in capitals.
    """
    line = _NOTES.sub(" ", line).strip()
    is_new_speaker = line.startswith(">>")
    line = _TURN_MARK.sub("", line)
    sound = _SOUND.match(line) or _PARENTHESES.match(line)
    start = len(line) - len(line[sound.end() :].lstrip()) if sound else 0
    label = _LABEL.match(line, start)
    if label is None:
        return line
    name = label[1]
    is_in_capitals = re.sub(r"\bMa?c", "", name).isupper()
    is_known = name in names or _NUMBERED_SPEAKER.fullmatch(name)
    if is_in_capitals or is_known or (is_new_speaker and name.istitle()):
        return line[label.end() :]
    return line


def _without_sounds(text: str) -> str:
    """Remove descriptions of sounds, such as [music] and (laughs), from a subtitle's text.

    A longer remark in parentheses within a sentence is kept, because it is probably spoken.
    """

    def aside_or_nothing(match: re.Match[str]) -> str:
        is_within = _WITHIN_SENTENCE.search(match.string[: match.start()][-4:])
        is_long = len(match[1].split()) > _WORDS_IN_A_SOUND
        return match[0] if is_within and is_long and not match[1].isupper() else " "

    text = _PARENTHESES.sub(aside_or_nothing, _SOUND.sub(" ", text))
    return " ".join(text.split())

"""Remove markup from subtitles that are read, and escape it in those that are written."""

import html
import re
from html.entities import html5

from pstrain.formats.annotations.subtitles.document import TextRun

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?(?:\s([^<>]*))?>", re.IGNORECASE)
# Ruby text shows the pronunciation above a word, as in Japanese. Its closing tag is optional.
_RUBY_TEXT = re.compile(r"<r[tp]\b[^<>]*>.*?(?:</r[tp]>|(?=</ruby>)|\Z)", re.IGNORECASE | re.DOTALL)
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#x[0-9a-f]{1,6};|\w{1,32};)", re.IGNORECASE)
_DIRECTION_MARK = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_WORD_JOINER = "\u2060"  # an invisible character


def runs_of(payload: str, tag: re.Pattern[str]) -> list[TextRun]:
    """Return the text of an SRT or WebVTT cue, divided where a <v> tag names a speaker.

    `payload` is the cue's text with its markup. All that the pattern `tag` matches is removed.
    """
    payload = _LINE_BREAK.sub("\n", _RUBY_TEXT.sub("", payload))
    first, *others = _VOICE.split(payload)
    runs = [TextRun("", _plain(first, tag))]
    for speaker, text in zip(others[::2], others[1::2], strict=True):
        name = " ".join(_plain(speaker or "", tag).split())
        runs.append(TextRun(name, " " + _plain(text, tag)))
    return [run for run in runs if run.text]


def _plain(text: str, tag: re.Pattern[str]) -> str:
    return _DIRECTION_MARK.sub("", with_entities_decoded(tag.sub("", text)))


def with_entities_decoded(text: str) -> str:
    """Replace each HTML entity, such as &amp; or &#39;, with its character."""
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    """Decode one HTML entity. `html.unescape` alone would also decode "&not" in "R&notes;"."""
    if entity[1].startswith("#"):
        return html.unescape(entity[0])
    return html5.get(entity[1], entity[0])


def with_breaks_decoded(text: str) -> str:
    """Replace the SubStation Alpha codes for a line break and a no-break space.

    They become a newline and an ordinary space. SRT files often have these codes too.
    """
    return text.replace("\\N", "\n").replace("\\h", " ")


def inert(text: str) -> str:
    """Escape a subtitle's text, so that a player shows all of it and finds no markup in it.

    An invisible character is put inside anything that looks like markup.
    """
    return re.sub(r"<(?=[\w/])|\\(?=\w)|\{(?=\\)|--(?=>)", rf"\g<0>{_WORD_JOINER}", text)

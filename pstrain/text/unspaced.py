"""Segment text into dictionary words, for scripts without spaces such as Chinese and Thai."""

import re
import unicodedata

from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import loose

# Thai and Lao, Burmese, Khmer, the kana and the Chinese characters.
SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U000323af]"
)
_MAX_WORD = 24  # characters; longer headwords are not looked for


def words(text: str, lexicon: Lexicon) -> list[str]:
    """Split a text into words of the lexicon, by dynamic programming.

    The best segmentation has the fewest unknown characters, and among those the fewest words.
    Adjacent unknown characters are returned together, as one word.
    """
    if not lexicon.entries:
        return [text]
    folded = loose(text)
    if len(folded) != len(text):
        text = folded
    cuts = [n for n in range(len(text) + 1) if _may_cut(text, n)]
    costs = {0: (0, 0)}  # the unknown characters and the words before each cut
    last_word: dict[int, tuple[int, str | None]] = {}  # where it starts, and its entry
    for index, end in enumerate(cuts[1:], 1):
        start = cuts[index - 1]
        n_unknown, n_word = costs[start]
        costs[end] = (n_unknown + end - start, n_word + 1)
        last_word[end] = (start, None)
        for start in reversed(cuts[max(0, index - _MAX_WORD) : index]):
            if not lexicon.has_loose(folded[start:end]):
                continue
            entry = lexicon.spelt_like(folded[start:end])[0]
            n_unknown, n_word = costs[start]
            if entry not in lexicon.guessed and (n_unknown, n_word + 1) < costs[end]:
                costs[end] = (n_unknown, n_word + 1)
                last_word[end] = (start, entry)
    found: list[str] = []
    end = len(text)
    follows_unknown = False
    while end:
        start, word = last_word[end]
        if word is None and follows_unknown:
            found[-1] = text[start:end] + found[-1]
        else:
            found.append(word or text[start:end])
        end = start
        follows_unknown = word is None
    return found[::-1]


def _may_cut(text: str, index: int) -> bool:
    """Return whether a word may end before `text[index]`.

    It may not end inside a word of a script that uses spaces, or between a letter and its accent.
    """
    if index in (0, len(text)):
        return True
    is_mark = unicodedata.category(text[index]).startswith("M")
    return not is_mark and SCRIPTS.search(text, index - 1, index + 1) is not None

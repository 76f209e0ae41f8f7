"""Find the words that an application needs, from its grammar, its keywords or a list of words."""

import re
from pathlib import Path

from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.keywords import KeywordSearch
from pstrain.decoding.search import Search
from pstrain.errors import InputError
from pstrain.formats.text import fsg
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon

# The header of JSGF, or else the start of a rule, since the header may be left out.
_JSGF = re.compile(r"\A\s*#JSGF\b|<[^<>\s]+>\s*=", re.IGNORECASE)


def is_grammar(path: Path) -> bool:
    """Return whether a file is a grammar, in JSGF or in PocketSphinx's finite-state form."""
    return fsg.is_fsg(path) or _JSGF.search(files.read_text(path)) is not None


def search_of(path: Path, lexicon: Lexicon, language_weight: float) -> Search:
    """Read a grammar, a keyword list or a list of words, which is a keyword list in its form.

    The result's `dictionary_entries` are all the pronunciations that it needs. Those that `lexicon`
    lacks are guessed, as in decoding. Raise InputError if a word cannot be pronounced.
    """
    if is_grammar(path):
        return GrammarSearch(path, lexicon, language_weight)
    if _is_dictionary(path, lexicon):
        cause = "is a pronouncing dictionary; list only the words, one on each line"
        raise InputError(cause, path)
    return KeywordSearch(path, lexicon)


def _is_dictionary(path: Path, lexicon: Lexicon) -> bool:
    """Return whether each line is a word and then its phones, which would be taken for words."""
    phones = lexicon.phones or frozenset()
    rests = [line.split()[1:] for _, line in files.read_lines(path)]
    if not all(rest and phones.issuperset(rest) for rest in rests):
        return False
    return any(len(rest) > 1 for rest in rests)  # a line such as "PLAN B" may be a phrase

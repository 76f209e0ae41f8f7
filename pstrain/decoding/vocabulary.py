"""Find the words that an application needs, from its grammar, its keywords or a list of words."""

import re
from pathlib import Path

from pstrain.decoding import options
from pstrain.decoding.grammars import GrammarSearch
from pstrain.decoding.keywords import KeywordSearch
from pstrain.formats.text import fsg
from pstrain.formats.text.dictionary import Entry
from pstrain.storage import files
from pstrain.text.lexicon import Lexicon

# The header of JSGF, or else the start of a rule, since the header may be left out.
_JSGF = re.compile(r"\A\s*#JSGF\b|<[^<>\s]+>\s*=", re.IGNORECASE)


def is_grammar(path: Path) -> bool:
    """Return whether a file is a grammar, in JSGF or in PocketSphinx's finite-state form."""
    return fsg.is_fsg(path) or _JSGF.search(files.read_text(path)) is not None


def entries_needed(path: Path, lexicon: Lexicon) -> list[Entry]:
    """Return every pronunciation of every word in a grammar, a keyword list or a list of words.

    The words are spelt as in `lexicon`, and numbers are expanded to words. Pronunciations that it
    lacks are guessed, as in decoding. Raise InputError if a word cannot be pronounced.
    """
    if is_grammar(path):
        return GrammarSearch(path, lexicon, float(options.default("lw"))).entries
    return KeywordSearch(path, lexicon).dictionary_entries

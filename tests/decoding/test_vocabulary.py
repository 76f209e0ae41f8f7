from pathlib import Path

import pytest

from pstrain.decoding.vocabulary import search_of
from pstrain.formats.text.dictionary import Entry
from pstrain.text.lexicon import Lexicon

WORDS = {"go": "G OW", "read": "R IY D", "read(2)": "R EH D", "stop": "S T AA P", "no": "N OW"}


@pytest.mark.parametrize(
    "text",
    [
        "#JSGF V1.0; grammar g; public <g> = Go [read];",
        "public <g> = GO | read;",
        "FSG_BEGIN\nN 2\nS 0\nF 1\nT 0 1 0.5 go\nT 0 1 0.5 read\nFSG_END\n",
        "# keywords\ngo read /1e-10/\n",
        "READ\ngo\ngo\n",
    ],
    ids=["JSGF", "JSGF without a header", "FSG", "keywords", "words"],
)
def test_every_pronunciation_of_the_words_is_needed(tmp_path, text):
    entries = [Entry(word, tuple(phones.split()), Path(), 1) for word, phones in WORDS.items()]
    (tmp_path / "file").write_text(text)
    needed = search_of(tmp_path / "file", Lexicon(entries, []), 6.5).dictionary_entries
    assert [entry.word for entry in needed] == ["go", "read", "read(2)"]

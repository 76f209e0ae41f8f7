import csv
import re
from pathlib import Path

import pytest

from pstrain import limits

VALUES = {name: value for name, value in vars(limits).items() if name.isupper()}
VALUES["CELL_CHARACTERS"] = csv.field_size_limit()
UNITS = {"GiB": 2**30, "MiB": 2**20, "hour": 3600}

# For each limit, how its row of docs/limits.md begins, and the words that follow its number.
PLACES = {
    "TEXT_FILE_BYTES": ("A text file", "GiB"),
    "LINE_CHARACTERS": ("A line", "characters"),
    "CELL_CHARACTERS": ("A table", "characters in a cell"),
    "TITLE_LINES": ("A table", "lines"),
    "YAML_BYTES": ("A YAML file", "MiB"),
    "YAML_VALUES": ("A YAML file", "values"),
    "YAML_DEPTH": ("A YAML file", "levels"),
    "ID_PART_BYTES": ("An id", "bytes"),
    "ARCHIVE_BYTES": ("A fetched archive", "GiB"),
    "ARCHIVE_FILES": ("A fetched archive", "files"),
    "GUESSED_LETTERS": ("A word whose", "letters"),
    "TRAINING_SECONDS": ("An utterance to train on", "seconds"),
    "RECORDING_SECONDS": ("A recording to", "hour"),
    "UTTERANCE_SECONDS": ("A recording that", "hour"),
    "UTTERANCE_FRAMES": ("A recording that", "frames"),
    "AUDIO_SAMPLES": ("A recording that", "samples"),
    "DECODER_NGRAM_ORDER": ("A language model", "words"),
    "SAMPLE_RATE": ("The front end", "Hz"),
    "FFT_SIZE": ("The front end", "FFT points"),
    "FILTERS": ("The front end", "filters"),
    "MODEL_VALUES": ("A parameter file", "values"),
    "STREAMS": ("A parameter file", "streams"),
    "TEMPERATURE": ("Tempering", "at most"),
    "PHONES": ("A model definition", "phones"),
    "STATES_PER_PHONE": ("A model definition", "states"),
    "SENONES": ("A model definition", "senones"),
    "MAPPED_PHONES": ("A dictionary whose", "different phones"),
    "QUESTIONS": ("Questions", ";"),
    "CLUSTERED_PHONES": ("Questions", "phones"),
    "DECODER_PHONES": ("A model that PocketSphinx loads", "phones"),
    "DECODER_STATES_PER_PHONE": ("A model that PocketSphinx loads", "states"),
    "DECODER_SENONES": ("A model that PocketSphinx loads", "senones"),
    "DECODER_FRAME_VALUES": ("A frame that PocketSphinx", "values"),
    "DECODER_SEQUENCES": ("Senone sequences", ";"),
    "THREADS": ("Threads", "|"),
    "REQUEST_SECONDS": ("One request", "seconds"),
    "REQUEST_CHARACTERS": ("One request", "characters"),
    "PAGE_SECONDS": ("The page", "hour"),
}
# These limits are stated in docs/grammars.md, in these words.
GRAMMAR_PHRASES = {
    "GRAMMAR_ARCS": "at most {:,} arcs",
    "GRAMMAR_DEPTH": " {:,} levels of brackets",
    "KEYWORD_PRONUNCIATIONS": "may have up to {:,} pronunciations",
}


@pytest.mark.parametrize("name", GRAMMAR_PHRASES)
def test_the_page_on_grammars_states_their_limits(name):
    page = (Path(__file__).parents[1] / "docs/grammars.md").read_text()
    assert GRAMMAR_PHRASES[name].format(VALUES[name]) in " ".join(page.split())


@pytest.mark.parametrize("name", sorted(VALUES.keys() - GRAMMAR_PHRASES.keys()))
def test_the_manual_states_each_limit_in_its_own_row(name):
    heading, unit = PLACES[name]
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text()
    (row,) = (line for line in page.splitlines() if line.startswith(f"| {heading}"))
    (number,) = re.findall(rf" (\d[\d,]*) ?{re.escape(unit)}", row)
    assert int(number.replace(",", "")) * UNITS.get(unit, 1) == VALUES[name]

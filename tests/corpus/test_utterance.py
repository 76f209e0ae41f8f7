from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sounds

from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.frontend import conversion
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

KNOWN = "well known co-op don't 'em em mr. yes no no(2) Polish polish café [noise] 1 000"
LEXICON = Lexicon(Entry(word, ("A",), Path("d"), 1) for word in KNOWN.split())


def recording(path=None, text="", span=None):
    return Utterance("u1", path, text, Path("text"), 7, span=span)


@pytest.mark.parametrize(
    ("text", "spelt", "unknown"),
    [
        ("<S>Yes, <sil> no(2).</s>", "yes <sil> no(2)", ""),
        ("\u201cDon\u2019t,\u201d \u2018yes\u2019 \u201c\u2019em\u201d", "don't yes 'em", ""),
        ("yes\u2014no--yes \u2013 no...yes,no", "yes no yes no yes no", ""),
        ("Well-known CO-OP, well\u2011known", "well known co-op well known", ""),
        ("Mr., CAFE\u0301! [NOISE] Polish", "mr. café [noise] Polish", ""),
        ("well-zork yes\u2014Zork!", "well zork yes Zork", "zork Zork"),
        ("POLISH 1,000 $", "Polish 1,000 $", "1,000 $"),
    ],
)
def test_words_are_found_in_ordinary_writing(text, spelt, unknown):
    assert tokenise(text, LEXICON) == (tuple(spelt.split()), tuple(unknown.split()))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_segment_has_the_samples_that_sphinx_fe_gets_from_a_file_of_it(tmp_path, subtype):
    stereo = np.column_stack([sounds.bursts(44100, seed) for seed in (0, 1)])
    whole = sounds.save(tmp_path / "whole.wav", stereo, 44100, subtype=subtype)
    part = sounds.save(tmp_path / "part.flac", stereo[4410:22050], 44100, subtype=subtype)
    expected, _ = conversion.load(part, 16000, conversion.Reading(mixdown=True, resample="down"))
    for each in recording(whole, span=(0.1, 0.5)), recording(part):
        np.testing.assert_array_equal(each.samples(16000), expected.at(16000), strict=True)
        assert each.duration() == pytest.approx(0.4)


def test_a_segment_may_overshoot_its_file_only_a_little(tmp_path):
    near = recording(sounds.save(tmp_path / "a.wav"), span=(0.25, 0.51))
    assert len(near.samples(16000)) == 4000
    with pytest.raises(InputError, match="text:7: u1 runs to 3 s"):
        replace(near, span=(0.25, 3)).samples(16000)


def test_upsampling_is_refused(tmp_path):
    with pytest.raises(InputError, match="8000 Hz, and cannot be raised to 16000 Hz, the model"):
        recording(sounds.save(tmp_path / "a.wav", rate=8000)).samples(16000)


def test_a_segment_gets_the_checks_and_repairs_of_a_whole_file(tmp_path):
    data = bytearray((path := sounds.save(tmp_path / "a.wav")).read_bytes())
    data[4:8] = data[40:44] = bytes(4)  # as when written to a pipe
    path.write_bytes(data)
    part = recording(path, span=(0.1, 0.2)).samples(16000)
    np.testing.assert_array_equal(part, sounds.bursts()[1600:3200])


def test_strict_tokens_are_parted_only_by_spaces():
    words = tokenise("<s> Yes, well-known . no--yes", LEXICON, strict=True)
    assert words.spelt == ("<s>", "yes", "well-known", "no--yes")
    assert words.unknown == ("<s>", "well-known", "no--yes")

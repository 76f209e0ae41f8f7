"""ELAN files: offsets, time slots without a value, and dependent tiers."""

import math
from pathlib import Path

import pytest
from annotation_files import Elan

from pstrain import InputError
from pstrain.formats.annotations import elan


@pytest.mark.parametrize(
    ("media", "start"),
    [
        ([], 1),
        ([("file:///v/a b.mp4", 5000, "video/mp4")], 6),
        ([("file:///v/camera.mp4", 5000, "video/mp4")], 6),
        ([("file:///room.wav", 7000), ("file:///C:\\x\\A%20b.WAV", None)], 1),
        ([("file:///a b.mp4", 5000, "video/mp4"), ("file:///a b.flac", 2000)], 3),
        ([("file:///old/mic1/a b.wav", 5000), ("file:///old/mic2/a b.wav", 2000)], 3),
    ],
)
def test_the_offset_is_that_of_the_recording(tmp_path, media, start):
    document = Elan()
    for linked in media:
        document.link(*linked)
    document.tier("Ann")
    document.timed(1000, 2000, "hello")
    (tier,) = elan.read(document.save(tmp_path / "a.eaf"), Path("new/mic2/a b.wav"))
    assert tier.intervals == [(start, start + 1, "hello")]


def test_an_offset_is_not_guessed(tmp_path):
    document = Elan()
    document.link("file:///left.wav", 100)
    document.link("file:///right.wav", 900)
    with pytest.raises(InputError, match=r"different offsets for left\.wav, right\.wav"):
        elan.read(document.save(tmp_path / "a.eaf"), Path("a.wav"))


def test_an_unknown_time_reaches_to_the_neighbour(tmp_path):
    document = Elan()
    document.tier("Ann")
    times = [(None, 900), (1000, None), (None, 3000), (4000, None), (6000, 7000), (None, None)]
    for (start, end), text in zip(times, "abcdef", strict=True):
        document.timed(start, end, text)
    (tier,) = elan.read(document.save(tmp_path / "a.eaf"))
    expected = [(0, 0.9, "a"), (1, 3, "b c"), (4, 6, "d"), (6, 7, "e"), (7, math.inf, "f")]
    assert tier.intervals == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_dependent_tiers_of_every_kind_have_times(tmp_path, encoding):
    document = Elan()
    start, middle, end = document.slot(1000), document.slot(), document.slot(3000)
    document.tier("ref", participant="Zo\u00eb")
    top = document.timed(start, end, "story.001")
    document.tier("association", "ref")
    sentence = document.child(top, "one two")
    document.tier("symbolic", "association")
    first = document.child(sentence, "one")
    second = document.child(sentence, "two", after=first)
    document.tiers[-1][1:] = document.tiers[-1][:0:-1]  # the file's order means nothing
    document.tier("nested", "symbolic")
    document.child(second, "2")
    document.child(first, "1b", after=document.child(first, "1a"))
    document.tier("in time", "ref")
    document.timed(middle, end, "two")
    document.timed(start, middle, "one")
    document.tier("included", "ref")
    document.timed(1500, 2000, "part")
    tiers = elan.read(document.save(tmp_path / "a.eaf", encoding))
    whole = ["story.001", "one two", "one two", "1a 1b 2", "one two"]
    expected = [*([(1, 3, text)] for text in whole), [(1.5, 2, "part")]]
    assert [tier.intervals for tier in tiers] == expected
    assert {tier.participant for tier in tiers} == {"Zo\u00eb"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</ANNOTATION_DOCUMENT>", "", "cut off"),
        ('REF1="ts0"', 'REF1="gone"', "lacks the time slot 'gone'"),
        ('ANNOTATION_REF="a1"', 'ANNOTATION_REF="gone"', "lacks the annotation 'gone'"),
        ('ANNOTATION_REF="a1"', 'ANNOTATION_REF="a2"', "circle"),
        ('ANNOTATION_REF="a1"', 'ANNOTATION_REF="a1" PREVIOUS_ANNOTATION="a2"', "circle"),
        ('PARENT_REF="Ann"', 'PARENT_REF="tx"', "depends on itself"),
        ('"1000"', '"soon"', "not a time"),
        ("utf-8", "shift_jis", "save it as UTF-8"),
    ],
)
def test_damage_is_named(tmp_path, old, new, cause):
    document = Elan()
    document.tier("Ann")
    top = document.timed(1000, 2000, "a")
    document.tier("tx", "Ann")
    document.child(top, "b")
    path = document.save(tmp_path / "a.eaf")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        elan.read(path)

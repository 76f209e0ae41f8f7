import json

from pstrain.timings import time_files
from pstrain.timings.timed_text import AlignedWord, HeardWord, Stretch, TimedPhone, TimedToken


def test_json_has_each_label_before_its_times():
    records = [
        TimedPhone("OW", 1, 2),
        AlignedWord("oh", 1, 2, [], 0.5, False),
        HeardWord("oh", 1, 2, 0.5),
        TimedToken("Oh!", 1, 2, ["oh"]),
    ]
    lines = time_files.json_lines(records).splitlines()
    assert [list(json.loads(line)) for line in lines] == [
        ["phone", "start_ms", "end_ms"],
        ["word", "start_ms", "end_ms", "phones", "confidence", "guessed"],
        ["word", "start_ms", "end_ms", "confidence"],
        ["text", "start_ms", "end_ms", "words"],
    ]


def test_only_a_word_that_was_found_has_a_stretch():
    assert AlignedWord("oh", 0, 20, [], 1, False).stretch == Stretch(0, 20)
    assert AlignedWord("oh", None, None, [], 0, False).stretch is None


def test_a_shifted_phone_keeps_its_label():
    assert TimedPhone("OW", 1, 2).shifted(10) == TimedPhone("OW", 11, 12)

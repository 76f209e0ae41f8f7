"""Faults are grouped by their kind, whatever the words of their messages are."""

import json
import pickle
import wave
from pathlib import Path

import pytest

from pstrain import Corpus, Utterance
from pstrain.errors import InputError, Kind
from pstrain.reporting.faults import Faults, Skip, UnusableAudioError, report_skips

# Each name contains the words of some other fault's message.
NAMES = ["she runs to school", "found no audio", "it is not in the dictionary", "plain"]


def skips_of(utterances):
    skipped = []
    for utterance in utterances:
        with pytest.raises(InputError) as caught:
            utterance.samples(16000)
        skipped.append(Skip.of(utterance.id, caught.value))
    return skipped


@pytest.fixture
def utterances(tmp_path):
    """Four empty files with misleading names, and a segment that does run past its file's end."""
    result = []
    for number, name in enumerate(NAMES):
        (tmp_path / f"{name}.wav").touch()
        result.append(Utterance(f"u{number}", tmp_path / f"{name}.wav", "go"))
    with wave.open(str(tmp_path / "short.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(3200))
    return [*result, Utterance("late", tmp_path / "short.wav", "go", span=(0, 9))]


def test_the_name_of_a_file_does_not_change_the_group_of_its_skip(utterances, caplog):
    report_skips(skips_of(utterances), n_used=1)
    empty, late = caplog.messages
    assert empty.startswith("4 utterances were skipped")
    assert empty.endswith("she runs to school.wav: the file is empty")
    assert late.startswith("the utterance late was skipped: late runs to 9 s")


def test_the_name_of_a_file_does_not_change_the_group_in_a_validation(utterances, tmp_path):
    (tmp_path / "dict").write_text("go G OW\n")
    for name in NAMES[:3]:
        (tmp_path / f"{name}.wav").unlink()
    missing, empty, late = Corpus(utterances).validate(tmp_path / "dict").errors
    assert missing.endswith("school.wav: No such file or directory (and 2 more like it)")
    assert empty.endswith("plain.wav: the file is empty")
    assert late.startswith("late runs to 9 s")


def test_unknown_words_come_from_the_subject(caplog):
    subjects = [("rare", "common"), ("common",)]
    report_skips([Skip("u", "no matter", Kind.UNKNOWN_WORD, words) for words in subjects], 1)
    assert "; the words are common, rare; correct the text" in caplog.text


def test_faults_without_a_kind_are_grouped_only_if_their_causes_are_equal():
    faults = Faults(InputError(cause, Path("f"), line) for line, cause in enumerate("aba", 1))
    assert list(map(str, faults.summary())) == ["f:1: a (and 1 more like it: line 3)", "f:2: b"]


def test_skips_of_many_kinds_do_not_flood(caplog):
    report_skips([Skip(f"u{n}", "x" * (n + 1)) for n in range(50)], 1)
    assert len(caplog.records) == 11 and "40 more" in caplog.text


def test_a_skip_is_a_pair_in_json():
    skip = Skip("u", "why", Kind.UNKNOWN_WORD, ("word",))
    assert json.dumps([skip]) == '[["u", "why"]]'
    assert dict([skip]) == {"u": "why"}


def test_kinds_and_subjects_survive_the_trip_to_a_worker():
    error = InputError("why", Path("f"), 3, kind=Kind.LOW_RATE, subject=("s",))
    report = UnusableAudioError([error, error], 5, {Kind.LOW_RATE: "resample"})
    skip, copied_report = pickle.loads(pickle.dumps((Skip.of("u", error), report)))
    assert skip == ("u", "f:3: why")
    assert str(copied_report).startswith("2 of 5 files have too low a sample rate; resample:")
    for fault in skip, copied_report.faults[0]:
        assert (fault.kind, fault.subject) == (Kind.LOW_RATE, ("s",))

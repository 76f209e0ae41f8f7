import json

import numpy as np
import pytest
import soxr
from praatio import textgrid

from pstrain.errors import InputError
from pstrain.jobs.align import align

DIAL, CHOOSE = "awb_test_001", "rms_test_003"


def by_id(result):
    return {each.id: each for each in result.utterances}


def times(utterance):
    return np.array([(p.start_ms, p.end_ms) for word in utterance.words for p in word.phones])


def test_words_and_phones_follow_the_text_in_time(model, corpus):
    for each in align(model, **corpus.arguments).utterances:
        assert [word.word for word in each.words] == corpus.texts[each.id].split()
        assert (np.diff([0, *times(each).ravel(), each.duration_ms]) >= 0).all()
        assert each.duration_ms == round(len(corpus.samples(each.id)) / 16)


def test_a_pause_is_placed_between_two_sentences(model, corpus):
    first = by_id(align(model, **corpus.arguments))[DIAL]
    samples = corpus.samples(DIAL)
    corpus.record("twice", np.concatenate([samples, samples]))
    corpus.say(twice=f"{corpus.texts[DIAL]} {corpus.texts[DIAL]}")
    found = times(by_id(align(model, **corpus.arguments))["twice"])
    expected = np.concatenate([times(first), times(first) + first.duration_ms])
    assert np.mean(abs(found - expected) <= 20) > 0.9
    assert found[len(found) // 2, 0] - found[len(found) // 2 - 1, 1] > 200


def test_the_spoken_pronunciation_is_chosen(model, corpus):
    text = corpus.dictionary.read_text().replace("YELLOW ", "YELLOW S IH K S\nYELLOW(2) ")
    corpus.dictionary.write_text(text)
    last = by_id(align(model, **corpus.arguments))[CHOOSE].words[-1]
    assert (last.word, [each.phone for each in last.phones]) == ("YELLOW", ["Y", "EH", "L", "OW"])


def test_swapped_transcripts_fit_worst(model, make_corpus, tmp_path):
    corpus = make_corpus(20)
    corpus.say(**{DIAL: corpus.texts[CHOOSE], CHOOSE: corpus.texts[DIAL]})
    outcome = corpus.command("align", model, "--output", tmp_path / "out")
    listed = outcome.out.partition("Worst")[2].splitlines()[1:3]
    assert {line.split()[1] for line in listed} == {DIAL, CHOOSE}
    rows = (tmp_path / "out/fit.tsv").read_text().splitlines()
    assert {row.split("\t")[0] for row in rows[1:3]} == {DIAL, CHOOSE}


def test_every_format_holds_the_same_times(model, corpus, tmp_path):
    corpus.define('SAY"É D AY AH L')
    corpus.say(**{DIAL: corpus.texts[DIAL].replace("DIAL", 'SAY"É')})
    for format in "textgrid", "ctm", "json":
        result = by_id(align(model, **corpus.arguments, output=tmp_path / "o", format=format))[DIAL]
    grid = textgrid.openTextgrid(str(tmp_path / f"o/{DIAL}.TextGrid"), includeEmptyIntervals=False)
    for tier in "words", "phones":
        expected = [(start / 1000, end / 1000, x) for start, end, x in result.intervals(tier)]
        assert list(map(tuple, grid.getTier(tier).entries)) == expected
        rows = map(str.split, (tmp_path / f"o/{tier}.ctm").read_text().splitlines())
        own = [
            (float(a), round(float(a) + float(n), 3), w) for id, _, a, n, w in rows if id == DIAL
        ]
        assert own == expected
    record = json.loads((tmp_path / "o/alignments.jsonl").read_text().splitlines()[0])
    assert record["words"][0]["word"] == 'SAY"É'
    assert record["words"][-1]["phones"][-1]["end_ms"] == result.words[-1].end_ms


@pytest.mark.parametrize(
    ("name", "written"),
    [("a.ctm", ["a.ctm", "a.phones.ctm"]), ("a.json", ["a.json"]), ("a.TextGrid", ["a.TextGrid"])],
)
def test_an_extension_names_a_file_and_its_format(model, make_corpus, tmp_path, name, written):
    align(model, **make_corpus(1).arguments, output=tmp_path / "out" / name)
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == written


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("a.TextGrid", None, "can hold one recording, not 3"),
        ("a.ctm", "json", "is named as ctm"),
        ("text.txt", None, "is no folder"),
        ("a", "xml", "is none of"),
    ],
)
def test_unfit_outputs_are_refused(model, corpus, name, format, cause):
    with pytest.raises(InputError, match=cause):
        align(model, **corpus.arguments, output=corpus.text.with_name(name), format=format)


def test_bad_utterances_are_reported_and_change_no_other(model, corpus, tmp_path):
    clean, samples = align(model, **corpus.arguments), corpus.samples(DIAL)
    for name in "unknown", "foreign", "wordless":
        corpus.record(name, samples)
    corpus.record("short", samples[:3000])
    corpus.record("empty", samples[:0])
    corpus.record("zeros", 0 * samples)
    corpus.record("narrow", samples, 8000)
    corpus.wav("broken").write_bytes(b"RIFF")
    corpus.define("LOCH L AO X")
    text = corpus.texts[DIAL]
    corpus.say(unknown="DIAL ZORK ZORK", foreign="LOCH", wordless="...", short=text, empty=text)
    corpus.say(zeros=text, narrow=text, broken=text, **{"=absent": text})
    result = align(model, **corpus.arguments, output=tmp_path / "out")
    causes = {
        "unknown": "ZORK is not in the dictionary",
        "foreign": "uses the phone X",
        "wordless": "no words",
        "short": "too short for its text",
        "empty": "too short: 0 frames",
        "zeros": "digital silence",
        "narrow": "8000 Hz",
        "broken": "broken.wav: ",
        "=absent": "no audio",
    }
    reasons = dict(result.skipped)
    assert reasons.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in reasons[name]
    assert result.utterances == clean.utterances
    assert "\n'=absent\t\t" in (tmp_path / "out/fit.tsv").read_text()


def test_nothing_is_written_if_nothing_aligns(model, make_corpus, tmp_path):
    corpus = make_corpus(1)
    corpus.say(**{DIAL: "ZORK"})
    outcome = corpus.command("align", model, "--output", tmp_path / "a.ctm")
    assert outcome.status == 1
    assert "no utterance could be used" in outcome.err
    assert not (tmp_path / "a.ctm").exists()


def test_natural_text_and_stereo_at_a_higher_rate(model, corpus, caplog):
    clean = by_id(align(model, **corpus.arguments))[CHOOSE]
    raised = soxr.resample(corpus.samples(CHOOSE), 16000, 44100)
    corpus.record(CHOOSE, np.column_stack([raised, raised]), 44100)
    corpus.say(**{CHOOSE: 'Choose either "blue", or yellow!'})
    found = by_id(align(model, **corpus.arguments))[CHOOSE]
    assert abs(times(found) - times(clean)).max() <= 20
    assert not caplog.records


def test_the_number_of_jobs_changes_nothing(model, make_corpus):
    corpus = make_corpus(40)
    assert align(model, **corpus.arguments, jobs=1) == align(model, **corpus.arguments, jobs=3)

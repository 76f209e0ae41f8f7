"""--keep-times: the user's word and phone times are kept, and are learned from."""

import shutil

import chapters
import numpy as np
import pytest
from annotation_files import short_textgrid
from chapters import words_of
from praatio import textgrid

import pstrain

OURS = "words", "phones", "tokens", "notes"


def tiers_of(path):
    grid = textgrid.openTextgrid(path, False)
    return {name: [tuple(x) for x in grid.getTier(name).entries] for name in grid.tierNames}


def save(path, tiers):
    end = max(x[1] for intervals in tiers.values() for x in intervals)
    return short_textgrid(path, tiers, 0, end)


def with_time_moved(tiers, old, new):
    def moved(time):
        return new if time == old else time

    return {name: [(moved(a), moved(b), x) for a, b, x in tier] for name, tier in tiers.items()}


def later_inside_words(tiers, seconds):
    """Move every boundary inside a word, where the next phone is long enough."""
    edges = {time for start, end, _ in tiers["words"] for time in (start, end)}
    for start, end, _ in list(tiers["phones"]):
        if start not in edges and end - start > seconds + 0.03:
            tiers = with_time_moved(tiers, start, round(start + seconds, 3))
    return tiers


@pytest.fixture
def align(model, corpus, tmp_path):
    """Align the corpus, and return the tiers of each recording."""

    def run(output, **options):
        pstrain.align(model, **corpus.arguments | options, output=tmp_path / output, jobs=1)
        return {
            path.stem: tiers_of(path) for path in sorted((tmp_path / output).glob("*.TextGrid"))
        }

    return run


@pytest.fixture
def first(align):
    """The name and the tiers of the first recording, aligned with no marks."""
    return next(iter(align("free").items()))


def test_our_corrected_output_keeps_its_times_and_gains_no_tiers(align, corpus, first, tmp_path):
    name, tiers = first
    corrected = with_time_moved(tiers, tiers["phones"][1][0], tiers["phones"][1][0] + 0.01234567)
    corrected["phones"][2] = (*corrected["phones"][2][:2], "\u0294")
    corrected["tokens"][0] = (*corrected["tokens"][0][:2], "Well,")
    save(tmp_path / f"free/{name}.TextGrid", corrected)
    again = align("again", transcription=tmp_path / "free", keep_times=True)
    assert again[name] == corrected and tuple(again[name]) == OURS


def test_without_the_option_the_times_are_named_and_survive(align, corpus, first, tmp_path, caplog):
    name, tiers = first
    corrected = later_inside_words(tiers, 0.02)
    corrected["notes"] = [(0.1, 0.2, "creaky")]
    save(tmp_path / f"free/{name}.TextGrid", corrected)
    again = align("again", transcription=tmp_path / "free")[name]
    assert "are not used" in caplog.text and "--keep-times" in caplog.text
    assert {tier: again[tier] for tier in ("phones", "notes")} == {
        tier: corrected[tier] for tier in ("phones", "notes")
    }
    assert again["phones (pstrain)"] != corrected["phones"]
    # The newest tiers are those that the user corrects next.
    start = again["phones (pstrain)"][1][0]
    again["phones (pstrain)"] = with_time_moved(again, start, start + 0.011)["phones (pstrain)"]
    save(tmp_path / f"again/{name}.TextGrid", again)
    third = align("third", transcription=tmp_path / "again", keep_times=True)[name]
    assert third["phones (pstrain)"] == again["phones (pstrain)"]
    assert third["phones"] == corrected["phones"]


def test_phones_are_aligned_inside_marked_words(align, corpus, first):
    name, tiers = first
    words = with_time_moved(tiers, tiers["words"][1][0], tiers["words"][1][0] + 0.06)["words"]
    save(corpus.audio / f"{name}.TextGrid", {"words": words})
    kept = align("kept", keep_times=True)[name]
    assert kept["words (pstrain)"] == kept["words"] == words
    assert [x[2] for x in kept["phones"]] == [x[2] for x in tiers["phones"]]
    edges = {time for start, end, _ in kept["phones"] for time in (start, end)}
    assert {time for start, end, _ in words for time in (start, end)} <= edges
    errors = [abs(x[0] - y[0]) for x, y in zip(kept["phones"], tiers["phones"], strict=True)]
    assert np.median(errors) < 0.015


def test_marked_phones_give_the_words_their_times(align, corpus, first):
    name, tiers = first
    moved = with_time_moved(tiers, tiers["words"][1][0], tiers["words"][1][0] + 0.015625)
    save(corpus.audio / f"{name}.TextGrid", {"phones": moved["phones"]})
    kept = align("kept", keep_times=True)[name]
    assert (kept["words"], kept["phones (pstrain)"]) == (moved["words"], moved["phones"])


@pytest.mark.parametrize("tier", ["words", "phones"])
def test_the_rest_makes_room_for_one_mark(align, corpus, first, tier):
    name, tiers = first
    start, end, label = tiers[tier][2]
    mark = round(start - 0.07, 3), round(end + 0.07, 3), label
    save(corpus.audio / f"{name}.TextGrid", {tier: [mark]})
    kept = align("kept", keep_times=True)[name]
    assert kept[f"{tier} (pstrain)"][2] == mark and len(kept) == 5  # so nothing overlaps
    assert [x[2] for x in kept[f"{tier} (pstrain)"]] == [x[2] for x in tiers[tier]]


def test_a_marked_word_that_the_text_lacks_is_kept(align, corpus, first):
    name, tiers = first
    words = [(0.01, 0.05, "um"), *tiers["words"]]
    save(corpus.audio / f"{name}.TextGrid", {"words": words, "phones": tiers["phones"]})
    assert align("kept", keep_times=True)[name]["words (pstrain)"] == words


def test_other_recordings_follow_the_users_habits(model, make_corpus, tmp_path):
    corpus = make_corpus(10)

    def phones_of_last(**options):
        result = pstrain.align(model, **corpus.arguments, **options, jobs=1)
        return [x.start_ms for word in result.utterances[-1].words for x in word.phones[1:]]

    free = phones_of_last(output=tmp_path / "free")
    for path in sorted((tmp_path / "free").glob("*.TextGrid"))[:-1]:
        save(corpus.audio / path.name, later_inside_words(tiers_of(path), 0.015))
    assert phones_of_last() == free
    assert 8 < np.mean(np.subtract(phones_of_last(keep_times=True), free)) < 16


@pytest.mark.parametrize("has_subtitles", [False, True])
def test_each_speaker_keeps_their_own_times(model, demo_corpus, tmp_path, has_subtitles):
    said = chapters.sentences(demo_corpus)[:2]
    spans = chapters.record(tmp_path / "in/talk.wav", said)
    turns = {x: [(*spans[n], words_of(said[n]))] for n, x in enumerate(["Ann", "Bo"])}
    if has_subtitles:
        cues = (
            f"00:{a:06.3f} --> 00:{b:06.3f}\n<v {x}>{y}\n\n" for x, [(a, b, y)] in turns.items()
        )
        (text := tmp_path / "in/talk.vtt").write_text("WEBVTT\n\n" + "".join(cues))
    else:
        text = short_textgrid(tmp_path / "in/talk.TextGrid", turns, 0, spans[-1][1])
    options = {"audio": tmp_path / "in", "dictionary": demo_corpus / "etc/demo.dic", "jobs": 1}
    pstrain.align(model, **options, output=tmp_path / "a/talk.TextGrid")
    tiers = tiers_of(tmp_path / "a/talk.TextGrid")
    tiers = with_time_moved(tiers, tiers["Bo - words"][1][0], tiers["Bo - words"][1][0] + 0.0125)
    save(tmp_path / "in/talk.TextGrid", tiers)
    pstrain.align(model, **options, transcription=text, output=tmp_path / "b", keep_times=True)
    assert tiers_of(tmp_path / "b/talk.TextGrid") == tiers


def test_adapting_learns_from_the_times(model, corpus, align, tmp_path, caplog):
    def means(name, seconds, **options):
        for recording, tiers in free.items():
            save(corpus.audio / f"{recording}.TextGrid", later_inside_words(tiers, seconds))
        pstrain.adapt(model, **corpus.arguments, output=tmp_path / name, method="map", **options)
        return (tmp_path / name / "means").read_bytes()

    free = align("free")
    assert means("a", 0) == means("b", 0.03) and "--keep-times" in caplog.text
    assert means("c", 0, keep_times=True) != means("d", 0.03, keep_times=True)
    for path in corpus.audio.glob("*.TextGrid"):
        path.unlink()
    for name in "cd":
        pstrain.align(
            tmp_path / name, **corpus.arguments, output=tmp_path / f"by-{name}", refine=False
        )
    assert pstrain.score(tmp_path / "by-c", tmp_path / "by-d").boundaries.inside_words.bias_ms > 3


def test_times_that_cannot_be_kept_are_refused(align, corpus, first, tmp_path):
    name, tiers = first
    with pytest.raises(pstrain.InputError, match=r"found no times to keep.*copy those files"):
        align("kept", keep_times=True)
    path = save(corpus.audio / f"{name}.TextGrid", {"words": [(60, 61, "late")]})
    with pytest.raises(pstrain.InputError, match="has times up to 61 s"):
        align("kept", keep_times=True)
    path.write_text(save(path, tiers).read_text()[:200])
    with pytest.raises(pstrain.InputError, match="cut off"):
        align("kept", keep_times=True)
    assert align("unkept")[name] == tiers
    shutil.copy(tmp_path / f"free/{name}.TextGrid", path)
    with pytest.raises(pstrain.InputError, match="as an input and an output"):
        align(corpus.audio, keep_times=True)


def test_training_learns_from_the_times(model, make_corpus, tmp_path, caplog):
    corpus = make_corpus(30, "rms", "train")
    for name in corpus.texts:  # training trims digital silence, which must not move the marks
        corpus.record(name, np.concatenate([np.zeros(8000, np.int16), corpus.samples(name)]))
    pstrain.align(model, **corpus.arguments, output=tmp_path / "free", jobs=1)
    (marked := tmp_path / "marked").mkdir()
    for path in (tmp_path / "free").glob("*.TextGrid"):
        save(marked / path.name, later_inside_words(tiers_of(path), 0.03))
    sources = {"audio": corpus.audio, "transcription": marked, "dictionary": corpus.dictionary}
    project = tmp_path / "project"

    def error_ms(**options):
        pstrain.setup(project, **options, jobs=1)
        trained = pstrain.build(project, "ci-1g", jobs=1).model
        pstrain.align(trained, **corpus.arguments, output=tmp_path / "found", refine=False, jobs=1)
        return pstrain.score(marked, tmp_path / "found").boundaries.inside_words.mean_ms

    kept = error_ms(**sources, keep_times=True)
    assert "--keep-times" not in caplog.text
    assert error_ms() == kept  # the project remembers the option, until a corpus is named
    assert kept < 0.6 * error_ms(**sources) and "give --keep-times" in caplog.text
    assert not (project / "etc/times.txt").exists()

import csv
import errno
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import sounds
from classic_projects import contents
from corpus_layouts import write

import pstrain
from pstrain.commands.main import main
from pstrain.corpus import cleaning
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.mixing.recipe import MixSource, Recipe, read_recipe
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, file_errors
from pstrain.formats.audio import media
from pstrain.formats.audio.audio_file import as_int16
from pstrain.formats.config import setting_types

DEMO = Path(__file__).parents[2] / "etc/demo"
NO_SPLIT = "split: {validation: 0, test: 0}"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Two corpora of 20 speakers, each with three tenth-of-a-second utterances."""
    root = tmp_path_factory.mktemp("sources")
    for name in "ab":
        rows = [f"{n}.wav,go,{name}{n // 3}" for n in range(60)]
        write(root / name / "metadata.csv", "path,text,speaker", *rows)
        for n in range(60):
            sounds.save(root / name / f"{n}.wav", sounds.bursts(1600, n))
    return root


def mix(folder, *lines, n_threads=1):
    return pstrain.mix(read_recipe(write(folder / "recipe.yaml", *lines)), n_threads)


def two(root, a="", b=""):
    return f"sources: [{{name: a, audio: {root}/a, {a}}}, {{name: b, audio: {root}/b, {b}}}]"


def test_proportions_hold_in_sets_that_share_no_speaker(tmp_path, sources):
    recipe = two(sources, "proportion: 75", "proportion: 25"), "split: {validation: 0.1, test: 0.2}"
    report = mix(tmp_path, *recipe)
    assert report.sources["a"].kept.n_utterance == 60
    assert report.sources["b"].share == pytest.approx(0.25, abs=0.011)
    left = report.sources["b"].dropped["more than its share"]
    assert (left.hours + report.sources["b"].kept.hours) * 3600 == pytest.approx(6)
    sets = {name: Corpus.read(tmp_path / "mixed" / name, None) for name in report.sets}
    for name, share in ("train", 0.7), ("validation", 0.1), ("test", 0.2):
        assert sum(u.duration() for u in sets[name]) == pytest.approx(
            report.sets[name].hours * 3600
        )
        assert len(sets[name]) / 80 == pytest.approx(share, abs=0.03)
        assert {each.metadata["source"] for each in sets[name]} == {"a", "b"}
    for one, other in itertools.combinations(sets.values(), 2):
        assert not {each.speaker for each in one} & {each.speaker for each in other}
    for each in sets["test"]:
        original = sounds.bursts(1600, int(each.id.partition("-")[2]))
        np.testing.assert_array_equal(each.samples(16000), original)
    assert Corpus.read(tmp_path / "mixed", None) == sets["train"]


def test_only_the_seed_changes_the_result_and_a_new_mix_replaces_the_old(tmp_path, sources):
    recipe = two(sources), "hours: 0.0005"
    report = mix(tmp_path, *recipe)
    assert sum(amount.n_utterance for amount in report.sets.values()) in (18, 19)
    first = contents(tmp_path / "mixed")
    mix(tmp_path, *recipe, "seed: 1")
    assert contents(tmp_path / "mixed").keys() != first.keys()
    mix(tmp_path, *recipe, n_threads=3)
    assert contents(tmp_path / "mixed") == first


def test_every_dropped_utterance_has_its_reason(tmp_path, capsys):
    rows = {
        "kept": '"- Go, café!",NO,FALSE',
        "listed": 'go,"us, No",0',
        "accent": "go,de,0",
        "fake": "go,no,Yes",
        "script": "go \u0434\u0430,no,0",
        "unknown": "go zork,no,0",
        "wordless": "...,no,0",
        **dict.fromkeys(("missing", "broken", "narrow", "silent"), "go,no,0"),
    }
    write(tmp_path / "in/a.csv", "id,text,Accent,synthetic", *(f"{k},{v}" for k, v in rows.items()))
    for name in rows.keys() - {"missing"}:
        sound = sounds.bursts(1600) * (name != "silent")
        sounds.save(tmp_path / f"in/{name}.wav", sound, 8000 if name == "narrow" else 32000)
    write(tmp_path / "in/broken.wav", "not audio")
    write(tmp_path / "words", "go G OW", "café K AE F EY")
    recipe = write(
        tmp_path / "recipe.yaml",
        "sources:",
        "- {name: a, audio: in, keep: {accent: no}, drop: {synthetic: true}}",
        *("script: latin", "dictionary: words", NO_SPLIT),
    )
    assert main(["mix", str(recipe)]) == 0
    assert "dropped: words outside the dictionary" in capsys.readouterr().out
    dropped = (tmp_path / "mixed/dropped.csv").read_text().replace('"', "").splitlines()[1:]
    assert {line.split(",")[1]: line.split(",")[3] for line in dropped} == {
        "accent": "by accent",
        "fake": "by synthetic",
        "script": "another script",
        "unknown": "words outside the dictionary",
        "wordless": "no words",
        "missing": "no audio",
        "broken": "unreadable audio",
        "narrow": "low sample rate",
        "silent": "no speech",
    }
    kept, _ = Corpus.read(tmp_path / "mixed/train", None)
    assert (kept.text, kept.metadata["accent"], kept.duration()) == ("- Go, café!", "NO", 0.05)
    assert '" - Go' in (tmp_path / "mixed/train/metadata.csv").read_text()
    assert main(["mix", str(recipe), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sets"]["train"]["n_utterance"] == 2


def test_overlapping_sources_offer_each_recording_once(tmp_path, sources, caplog):
    first = f"{{name: a, audio: {sources}/a, keep: {{speaker: [a1, a99]}}}}"
    report = mix(tmp_path, f"sources: [{first}, {{name: b, audio: {sources}/a}}]")
    assert report.sources["b"].dropped["already in the mix"].n_utterance == 3
    assert "no speaker in a is a99" in caplog.text


@pytest.mark.parametrize(
    ("a", "b", "more", "message"),
    [
        ("proportion: 1", "", "", "to every source, or to none"),
        ("keep: {speakr: a}", "", "", "a has no column speakr; the nearest is speaker"),
        ("keep: {speaker: }", "", "", "speaker has no values"),
        ("", "", "script: Greek", "all of a was dropped: another script"),
        ("keep: {speaker: a1}", "keep: {speaker: b1}", "", "the mix has 2"),
        ("", "", "hours: 1e-9", "the mix has 1"),
        ("", "", "split: {test: 0.95}", "nothing to train on"),
        ("", "", "output: .", "neither empty nor an earlier mix"),
        ("", "", "output: {}", "holds the source a"),
        ("", "", "output: {}/b/out", "is in the source b"),
    ],
)
def test_a_recipe_that_cannot_work_writes_nothing(tmp_path, sources, a, b, more, message):
    with pytest.raises(InputError, match=message):
        mix(tmp_path, two(sources, a, b), more.replace("{}", str(sources)))
    assert [path.name for path in tmp_path.iterdir()] == ["recipe.yaml"]


def test_what_the_user_added_to_a_mix_or_edited_there_is_not_lost(tmp_path, sources, caplog):
    recipe = two(sources), "hours: 0.0005"
    mix(tmp_path, *recipe)
    added = [write(tmp_path / "mixed/train" / name, "mine") for name in ("notes.txt", ".hidden")]
    table = write(tmp_path / "mixed/train/metadata.csv", "corrected")
    mix(tmp_path, *recipe)
    assert table.with_name("metadata.csv.bak").read_text() == "corrected\n"
    assert "metadata.csv.bak" in caplog.text and "utterance_id" in table.read_text()
    assert [path.read_text() for path in added] == ["mine\n"] * 2


def test_a_mix_of_the_first_release_loses_nothing(tmp_path, sources):
    """Its receipt has names but no digests, so any file that differs may have been edited."""
    recipe, folder = (two(sources), "hours: 0.0005"), tmp_path / "mixed"
    mix(tmp_path, *recipe)
    first = contents(folder)
    names = [str(path) for path in first if len(path.parts) == 2]
    write(folder / ".mixed", *names)
    mix(tmp_path, *recipe)
    assert contents(folder) == first
    write(folder / ".mixed", *names)
    mix(tmp_path, *recipe, "seed: 1")
    assert {first[Path(name)] for name in names} <= set(contents(folder).values())
    listed = Corpus.read(folder / "train", None)
    assert not listed.untranscribed and not listed.faults().summary()


@pytest.fixture(scope="module")
def spoken():
    """A demo sentence, cut to where it is loud."""
    recording = Corpus.read(None, DEMO / "etc/demo_test.transcription")[0]
    sound = recording.samples(16000)
    loud = np.flatnonzero(abs(sound) > 300)
    return sound[loud[0] : loud[-1]]


def in_noise(spoken, level):
    clean = np.pad(spoken, 16000)
    return clean, clean + np.random.default_rng(0).normal(0, level, len(clean)).astype("f4")


def test_trimming_keeps_the_speech_and_its_padding(tmp_path, spoken):
    noisy = in_noise(spoken, 10)[1]
    part = cleaning.speech(noisy, 16000)
    assert 0.05 < 1 - part.start / 16000 < 0.2
    assert 0.05 < (part.stop - len(spoken)) / 16000 - 1 < 0.35
    assert cleaning.speech(noisy[:16000], 16000) is None
    sounds.save(tmp_path / "in/u.wav", as_int16(noisy))
    write(tmp_path / "in/u.txt", "dial")
    recipe = "sources: {name: a, audio: in}", "trim: yes", "sample_rate: 8000", NO_SPLIT
    source = mix(tmp_path, *recipe, "noise_subtraction: 1").sources["a"]
    assert 1.45 < source.trimmed_hours * 3600 < 1.9
    assert (source.kept.hours + source.trimmed_hours) * 3600 == pytest.approx(
        len(noisy) / 16000, 1e-3
    )


def test_noise_subtraction_removes_more_as_it_is_stronger(spoken):
    clean, noisy = in_noise(spoken, 200)
    results = [cleaning.without_noise(noisy, 16000, strength) for strength in (0, 1, 3)]
    np.testing.assert_allclose(results[0], noisy, atol=0.05)
    none, mild, strong = (result[:16000].std() for result in results)
    assert strong < 0.6 * mild < 0.6 * 0.7 * none
    assert (results[2] - clean).std() < 0.6 * (noisy - clean).std()


def test_the_manual_has_every_setting():
    manual = (DEMO.parents[1] / "docs/corpora.md").read_text()
    for each in (*setting_types.settings(Recipe), *setting_types.settings(MixSource)):
        assert f"| `{each.name}` |" in manual and each.doc in manual


def test_recordings_that_no_source_transcribes_are_counted_and_listed(tmp_path):
    for name in "one", "two", "three":
        sounds.save(tmp_path / f"wav/{name}.wav", sounds.bursts(1600, 0))
    write(tmp_path / "a.txt", "one go")
    write(tmp_path / "b.txt", "two go")
    own = (f"{{name: {n}, audio: {tmp_path}/wav, transcription: {tmp_path}/{n}.txt}}" for n in "ab")
    lines = f"sources: [{', '.join(own)}]", "split: {validation: 0, test: 0}"
    report = pstrain.mix(read_recipe(write(tmp_path / "recipe.yaml", *lines)), 1)
    left = report.sources["a"].dropped["no transcript"]
    assert (left.n_utterance, left.hours * 3600) == (1, pytest.approx(0.1))
    with (tmp_path / "mixed/dropped.csv").open(encoding="utf-8-sig") as table:
        rows = [(row["source"], row["id"], row["reason"]) for row in csv.DictReader(table)]
    assert rows == [("a", "three", "no transcript")]


def test_an_mp3_that_a_filter_drops_is_measured_without_decoding(tmp_path, monkeypatch):
    write(tmp_path / "a/metadata.csv", "path,text,speaker", "0.wav,go,ann", "1.mp3,go,bob")
    sounds.save(tmp_path / "a/0.wav")
    sounds.save(tmp_path / "a/1.mp3", sounds.bursts(24000))
    monkeypatch.setattr(media, "blocks", lambda file: pytest.fail("the MP3 was decoded"))
    report = mix(tmp_path, "sources: [{name: a, audio: a, drop: {speaker: bob}}]", NO_SPLIT)
    assert report.sources["a"].dropped["by speaker"].hours == 1.5 / 3600


def test_a_full_disk_is_not_taken_for_unreadable_audio(tmp_path, sources, monkeypatch):
    read = Utterance.samples

    @file_errors()
    def fails_once(utterance, rate):
        monkeypatch.setattr(Utterance, "samples", read)
        raise OSError(errno.ENOSPC, "No space left on device", "scratch")

    monkeypatch.setattr(Utterance, "samples", fails_once)
    with pytest.raises(InputError, match="scratch: No space"):
        mix(tmp_path, two(sources))

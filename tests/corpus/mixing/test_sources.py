import csv
import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile
import sounds
from corpus_layouts import write
from praatio import textgrid

import pstrain
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError

ROOT = Path(__file__).parents[3]
NO_SPLIT = "split: {validation: 0, test: 0}"
SPEECH = soundfile.read(ROOT / "etc/demo/wav/slt/slt_train_148.opus", dtype="int16")[0]


def encoded(samples, kind="WAV"):
    soundfile.write(file := io.BytesIO(), samples, 16000, format=kind)
    return file.getvalue()


def shard(path, rows, features=None):
    table = pyarrow.Table.from_pylist(rows)
    if features:
        described = json.dumps({"info": {"features": features}})
        table = table.replace_schema_metadata({"huggingface": described})
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, path)


def row(n, kind="WAV", **cells):
    sound = {"bytes": encoded(sounds.bursts(8000, n), kind), "path": f"clips/{n}.{kind.lower()}"}
    return {"audio": sound, "text": "go", **cells}


def mixed(folder, source):
    pstrain.mix(write(folder / "recipe.yaml", f"sources: [{{name: a, {source}}}]", NO_SPLIT))
    return Corpus.read(folder / "mixed/train")


def test_parquet_rows_keep_their_sound_and_their_columns(tmp_path):
    cells = {"id": 7, "begin_time": 30.0, "end_time": 31.0, "tags": ["x", "y"], "real": True}
    for part, kinds in enumerate([("WAV", "FLAC"), ("MP3", "WAV")]):
        rows = [row(2 * part + n, x, accent=n + part, **cells) for n, x in enumerate(kinds)]
        features = {"accent": {"names": ["Irish", "Welsh", "Scots"], "_type": "ClassLabel"}}
        shard(tmp_path / f"set/data/train-{part}.parquet", rows, features)
    corpus = mixed(tmp_path, "audio: set, keep: {accent: [Irish, Welsh], tags: y, real: true}")
    assert [each.id for each in corpus] == ["a-0", "a-1", "a-2"]
    assert (corpus[1].samples(16000) == sounds.bursts(8000, 1)).all()
    assert corpus[2].duration() == pytest.approx(0.5, abs=0.1)
    assert [path.name for path in (tmp_path / "mixed").glob(".*")] == [".mixed"]


def test_a_row_with_bad_audio_is_dropped_and_named(tmp_path):
    bad = [{"audio": sound, "text": "go"} for sound in (None, {"bytes": b"RIFF??", "path": None})]
    shard(tmp_path / "one.parquet", [row(0), *bad])
    assert [each.id for each in mixed(tmp_path, "audio: one.parquet")] == ["a-one-1"]
    text = (tmp_path / "mixed/dropped.csv").read_text()
    reasons = [(x["id"], x["reason"]) for x in csv.DictReader(text.splitlines())]
    assert reasons == [("one-2", "no audio"), ("one-3", "unreadable audio")]
    assert ".pstrain-" not in text


def recording(path, n):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(sounds.bursts(8000, n)))
    return path


def named(path, text="go"):
    return {"audio": {"bytes": None, "path": str(path)}, "text": text}


@pytest.mark.parametrize(
    "source",
    [
        "audio: set",
        "transcription: set",
        "audio: set, transcription: set/data/a.parquet",
        "audio: set/clips, transcription: set/data",
    ],
)
def test_a_row_without_bytes_takes_the_file_that_it_names(tmp_path, source):
    for n in range(3):
        recording(tmp_path / f"set/clips/{n}.wav", n)
    far = recording(tmp_path / "far/3.wav", 3)
    paths = ["clips/0.wav", "1.wav", "/home/ann/set/clips/2.wav", far, "clips/lost.wav"]
    shard(tmp_path / "set/data/a.parquet", [*map(named, paths), row(4)])
    corpus = mixed(tmp_path, source)
    assert [each.id for each in corpus] == [f"a-{n}" for n in range(5)]
    for n, each in enumerate(corpus):
        assert (each.samples(16000) == sounds.bursts(8000, n)).all()
    assert len(corpus.speakers) == 1
    assert '"lost","0.000","no audio"' in (tmp_path / "mixed/dropped.csv").read_text()


def test_a_path_that_fits_two_files_is_refused(tmp_path):
    recording(tmp_path / "ann/1.wav", 0)
    recording(tmp_path / "bob/1.wav", 1)
    shard(tmp_path / "a.parquet", [named("1.wav")])
    with pytest.raises(InputError, match=r"a\.parquet:1: 1\.wav matches more than one"):
        mixed(tmp_path, "audio: a.parquet")


def test_parquet_may_be_a_plain_table_but_other_text_comes_first(tmp_path):
    recording(tmp_path / "set/0.wav", 0)
    cells = {"file_name": "0.wav", "transcription": "go", "start": 0.1, "end": 0.4}
    shard(tmp_path / "set/metadata.parquet", [cells])
    [utterance] = mixed(tmp_path, "audio: set")
    assert (utterance.text, utterance.duration()) == ("go", pytest.approx(0.3))
    write(tmp_path / "set/metadata.csv", "path,text", "0.wav,stop")
    assert [each.text for each in mixed(tmp_path, "audio: set")] == ["stop"]


def test_a_source_may_name_its_tier(tmp_path):
    recording(tmp_path / "set/0.wav", 0)
    grid = textgrid.Textgrid()
    for name, text in ("ann", "go on"), ("bob", "stop it"):
        grid.addTier(textgrid.IntervalTier(name, [(0, 0.5, text)], 0, 0.5))
    grid.save(str(tmp_path / "set/0.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    assert [each.text for each in mixed(tmp_path, "audio: set, tier: bob")] == ["stop it"]
    shard(tmp_path / "a.parquet", [row(0)])
    with pytest.raises(InputError, match="has no tiers"):
        mixed(tmp_path, "audio: a.parquet, tier: bob")


def test_unrelated_parquet_does_not_hide_that_text_is_missing(tmp_path):
    recording(tmp_path / "set/0.wav", 0)
    shard(tmp_path / "set/pitch.parquet", [{"hertz": 100}])
    with pytest.raises(InputError, match="has no text for its audio"):
        mixed(tmp_path, "audio: set")


@pytest.mark.parametrize(
    "texts",
    [
        {"raw_text": "", "normalized_text": "two cats"},  # VoxPopuli
        {"text_original": "2 cats", "text_normalized": "two cats"},  # LibriTTS
        {"raw_text": "two cats"},
    ],
)
def test_the_text_is_taken_in_its_spoken_form(tmp_path, texts):
    shard(tmp_path / "a.parquet", [{"audio": row(0)["audio"], "speaker_id": "7", **texts}])
    assert [each.text for each in mixed(tmp_path, "audio: a.parquet")] == ["two cats"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"text": "go"}], "has no column of audio"),
        ([{"audio": {"bytes": b"x", "path": "a"}}], "has no column of text"),
        (None, "was all of it downloaded"),
    ],
)
def test_unusable_parquet_is_refused(tmp_path, rows, cause):
    shard(tmp_path / "a.parquet", rows) if rows else write(tmp_path / "a.parquet", "version 1")
    with pytest.raises(InputError, match=rf"a\.parquet: .*{cause}"):
        mixed(tmp_path, "audio: a.parquet")
    assert not (tmp_path / "mixed").exists()


def test_parquet_needs_its_extra_and_a_mix(tmp_path, monkeypatch):
    shard(tmp_path / "set/a.parquet", [row(0)])
    for place in "set", "set/a.parquet":
        with pytest.raises(InputError, match="make a corpus of it with pstrain mix"):
            Corpus.read(tmp_path / place)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install .*\[parquet\]"):
        mixed(tmp_path, "audio: set")


@pytest.mark.parametrize(
    ("lines", "speaker"),
    [
        (["Speaker ID;First language", "8;Tamil", "9;Hindi"], "008"),
        (["id\tfirst_language", "008\tTamil"], "008"),
        (
            ["audio_filepath,speaker,first_language", "x/1.wav,ann,Tamil", "x/2.wav,ann,tamil"],
            "ann",
        ),
    ],
)
def test_a_table_is_joined_by_speaker_or_by_recording(tmp_path, lines, speaker):
    speakers = "007", "008", "008", "009"
    shard(tmp_path / "a.parquet", [row(n, speaker_id=x) for n, x in enumerate(speakers)])
    write(tmp_path / "people.csv", *lines)
    source = "audio: a.parquet, speakers: people.csv, keep: {first_language: Tamil}"
    found = [(each.id, each.speaker) for each in mixed(tmp_path, source)]
    assert found == [("a-1", speaker), ("a-2", speaker)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["name,age", "ann,3"], ": has no header"),
        (["speaker,age", "bob,3"], ": has none of the source's speakers or ids, such as ann"),
        (["speaker,age", "ann,3", "Ann,4"], ":3: Ann is also on line 2"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(tmp_path, lines, cause):
    shard(tmp_path / "a.parquet", [row(0, speaker="ann")])
    write(tmp_path / "people.csv", *lines)
    with pytest.raises(InputError, match=rf"people\.csv{cause}"):
        mixed(tmp_path, "audio: a.parquet, speakers: people.csv")


def test_a_source_overrules_the_recipes_noise_subtraction(tmp_path):
    shard(tmp_path / "a.parquet", [row(0)])
    shard(tmp_path / "b.parquet", [row(0)])
    sources = "{name: a, audio: a.parquet}, {name: b, audio: b.parquet, noise_subtraction: 0}"
    lines = f"sources: [{sources}]", "noise_subtraction: 2", NO_SPLIT
    pstrain.mix(write(tmp_path / "recipe.yaml", *lines))
    corpus, original = Corpus.read(tmp_path / "mixed/train"), sounds.bursts(8000, 0)
    assert [(each.samples(16000) == original).all() for each in corpus] == [False, True]


def test_the_recipe_for_indian_english_runs_on_stand_ins(tmp_path):
    def save(name, samples=SPEECH):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, samples, 16000)

    for n in range(12):
        save(f"nptel/wav/{n}.wav")
        write(tmp_path / f"nptel/original_txt/{n}.txt", "SO THE EIGENVECTOR IS 2")
    languages = ["Gujarati", "Marathi", "Tamil"] * 3
    for n in range(10):
        save(f"common-voice/en/clips/cv_{n}.mp3")
    rows = (f"c{n}\tcv_{n}.mp3\tGo on." for n in range(10))
    write(tmp_path / "common-voice/en/validated.tsv", "client_id\tpath\tsentence", *rows)
    rows = (f"c{n},{name}" for n, name in enumerate(languages))
    write(tmp_path / "first-languages.csv", "client_id,first_language", *rows)
    sounds_inside = [{"bytes": encoded(SPEECH), "path": f"{n}.wav"} for n in range(4)]
    rows = [
        {"audio_filepath": sound, "duration": 2.0, "text": "Yes", "primary_language": name}
        for sound, name in zip(sounds_inside, ["Hindi", "Punjabi", "Odia", "Hindi"], strict=True)
    ]
    shard(tmp_path / "svarah/data/test-00000-of-00001.parquet", rows)
    rows = [
        {"file_name": "a.wav", "audio": x, "text": "500 mg", "speaker": "e"} for x in sounds_inside
    ]
    shard(tmp_path / "eka/en/test-00000.parquet", rows)
    save("slr104/train/talk.wav", np.tile(SPEECH, 4))
    seconds, kaldi = len(SPEECH) / 16000, tmp_path / "slr104/train/transcripts"
    write(kaldi / "wav.scp", "talk talk.wav")
    write(kaldi / "text", "s0 open the file", "s1 এই file", "s2 click here", "s3 save it")
    write(kaldi / "segments", *(f"s{n} talk {n * seconds} {(n + 1) * seconds}" for n in range(4)))
    write(kaldi / "utt2spk", *(f"s{n} b{n}" for n in range(4)))

    recipe = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/embedder.md").read_text())[1]
    report = pstrain.mix(write(tmp_path / "indian-english.yaml", recipe))
    shares = [source.share for source in report.sources.values()]
    assert shares == pytest.approx([0.5, 0.2, 0.1, 0.1, 0.1], abs=0.04)
    dropped = {name: source.dropped for name, source in report.sources.items()}
    assert dropped["voice"]["by first_language"].n_utterance == 4
    assert dropped["svarah"]["by primary_language"].n_utterance == 1
    assert dropped["slr104"]["another script"].n_utterance == 1

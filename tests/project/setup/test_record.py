"""Projects that earlier versions saved still open.

earlier_projects.json holds the files that `pstrain setup` wrote in versions 0.1 and 0.2, for the
tiny corpus that `restore` makes. It also holds a record of cuts by 0.2. Never write it again with
later code.
"""

import json
import wave
from pathlib import Path

from corpus_layouts import write
from projects import succeed

from pstrain.corpus.utterance import Utterance
from pstrain.project import layout
from pstrain.project.setup import cut_record
from pstrain.project.setup.record import FILE, ProjectRecord
from pstrain.project.setup.sources import Sources

SAVED = json.loads(Path(__file__).with_name("earlier_projects.json").read_text())


def record_speech(root, name, rate=8000):
    write(root / f"corpus/{name}.txt", "go")
    with wave.open(str(root / f"corpus/{name}.wav"), "wb") as audio:
        audio.setparams((1, 2, rate, 0, "NONE", ""))
        audio.writeframes(bytes(range(1, 201)) * 40)


def restore(version, root):
    for name in "wav/a", "wav/b", "tests/c":
        record_speech(root, name)
    (root / "corpus/words.dict").write_text("go G OW\n")
    (root / "corpus/mine.yaml").write_text("split: {seed: 7}\n")
    for name, text in SAVED[version].items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    for name, (source, *_) in json.loads(SAVED[version]["audio/.sources.json"]).items():
        (root / "audio" / name).symlink_to(f"../{source}")
    return root


def test_every_part_of_an_earlier_record_is_read(tmp_path):
    record = ProjectRecord(restore("0.2", tmp_path))
    assert record.sources == Sources(
        audio=tmp_path / "corpus/wav",
        test_audio=tmp_path / "corpus/tests",
        config=tmp_path / "corpus/mine.yaml",
        dictionaries=(tmp_path / "corpus/words.dict", Path("letters")),
        language="cs",
    )
    assert record.text_is_with_audio and record.phones_are_derived and record.config_digest
    assert record.audio_choices["audio.sample_rate"] == "8000"
    record.update_ledger()
    assert record.ledger.is_saved()


def test_an_earlier_project_is_left_as_it_is_and_then_follows_its_sources(tmp_path):
    root = restore("0.2", tmp_path)
    assert "Warning" not in succeed("setup", root).err
    for name, text in SAVED["0.2"].items():
        if name != "audio/.sources.json":  # it has the times at which the recordings were written
            assert (root / name).read_text() == text
    for name in "wav/a", "wav/b", "wav/d", "tests/c":
        record_speech(root, name, rate=16000)
    succeed("setup", root)
    assert (root / "audio/d.wav").exists() and not list(root.rglob("*.bak"))
    settings = layout.Project.open(root).settings
    assert (settings.audio.sample_rate, settings.split.seed) == (16000, 7)


def test_a_project_without_a_record_of_its_sources_can_be_given_one(tmp_path):
    root = restore("0.1", tmp_path)
    for _ in range(2):
        assert "no record of its sources" in succeed("setup", root).err
    assert (root / FILE).read_text() == SAVED["0.1"][str(FILE)]
    assert layout.Project.open(root).settings.audio.sample_rate == 8000
    succeed("setup", root, "--audio", root / "corpus/wav")
    record_speech(root, "wav/d")
    assert "no record" not in succeed("setup", root).err
    assert "(d)" in (root / "etc/all.transcription").read_text()
    assert not list(root.rglob("*.bak"))


def test_earlier_cuts_are_read_and_are_not_rewritten(tmp_path):
    path = write(tmp_path / cut_record.FILE, SAVED["cuts"])
    before = path.read_bytes()
    (key,) = json.loads(SAVED["cuts"])
    whole = Utterance("long", Path("long.wav"), "the girl faced him")
    cuts = ProjectRecord(tmp_path).cuts
    first, second = cuts.segments(key, whole)
    assert (first.span, second.span) == ((0, 11.888), (11.888, 19.73))
    assert second.text.startswith("in spite of") and cuts.is_success(key, whole)
    cuts.save({key: whole})
    assert path.read_bytes() == before and not cuts.warnings()

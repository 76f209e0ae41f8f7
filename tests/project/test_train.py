import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import soxr
from classic_projects import SCRIPTS_ONLY, contents
from decoded import new_sentences
from pocketsphinx import Decoder
from projects import SMALL, Project, Source, edit, refusal, succeed, work_done

import pstrain


def test_the_printed_python_decodes(well_trained, demo_corpus, monkeypatch, capsys):
    monkeypatch.chdir(well_trained.folder.parent)
    out = succeed("train", well_trained.folder.name).out
    assert re.search(r"Word error rate: [\d.]+% \(\d+/\d+; 95% interval", out)
    assert "built from the training text" in out
    for recording, text in new_sentences(demo_corpus).items():
        shutil.copyfile(recording, "speech.wav")
        exec(out.partition("To decode with it:")[2], {})
        assert capsys.readouterr().out == f"{text}\n"
    assert work_done(succeed("train", well_trained.folder.name)) == []


def test_training_on_everything_is_not_tested(source, tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    made = pstrain.train(
        tmp_path / "p",
        audio=source.audio,
        transcription=source.text,
        dictionary=source.dictionary,
        config=tmp_path / "small.yaml",
        test_fraction=0,
    )
    assert (made.model, made.scores) == (tmp_path / "p/model", None)
    assert "Trained on 60 utterances" in (made.model / "README.md").read_text()
    with pytest.raises(pstrain.InputError, match="--test-fraction"):
        pstrain.test(tmp_path / "p")


def test_test_text_never_reaches_the_language_model(trained):
    before = trained.data("test")
    lm = trained / "experiments/default/work/default/training.lm"
    built, name = lm.read_text(), trained.ids("test")[0]
    edit(trained / "etc/all.transcription", f"</s> ({name})", f"BLUE BLUE ZORK </s> ({name})")
    after = trained.data("test")
    assert lm.read_text() == built
    assert after["words"]["errors"] == before["words"]["errors"] + 3
    assert after["out_of_vocabulary"] == 1 / after["words"]["total"]
    assert after["phones"]["total"] < before["phones"]["total"]
    assert "ZORK" in Path(after["alignments"]).read_text()
    for line in (trained / "shared/dictionary.dict").read_text().splitlines():
        assert line.split()[0].partition("(")[0] in built.split()


def test_a_given_language_model_is_used_and_goes_on_the_card(trained, demo_corpus, tmp_path):
    lm = demo_corpus / "etc/demo.lm"
    assert trained.data("test", "--lm", lm)["language_model"] == str(lm)
    trained.run("package")
    assert str(lm) in (trained / "model/README.md").read_text()
    assert "no such language model" in refusal("train", tmp_path / "new", "--lm", "nosuch.lm")
    assert "a new project needs" in refusal("train", tmp_path / "new")
    assert not (tmp_path / "new").exists()
    (tmp_path / "lower.lm").write_text(lm.read_text().lower())
    assert "letter case" in trained.run("test", "--lm", tmp_path / "lower.lm").err
    (tmp_path / "bad.lm").write_text("nonsense\n")
    assert "The model itself is in" in refusal("train", trained.folder, "--lm", tmp_path / "bad.lm")


def test_a_package_keeps_no_part_of_an_earlier_model(trained):
    for name in "sendump", "feature_transform", "notes.txt":
        (trained / "model" / name).write_text("old")
    trained.run("package", "ci-1g")
    packaged = contents(trained / "model")
    extras = {path.name for path in packaged.keys() - contents(trained.model("ci-1g")).keys()}
    assert extras == {
        "dictionary.dict",
        "training.lm",
        "README.md",
        "notes.txt",
        "sendump.bak",
        "feature_transform.bak",
        ".made-by-pstrain",
    }
    assert contents(trained.model("ci-1g")).items() <= packaged.items()
    assert b"Not tested" in packaged[Path("README.md")]


def test_a_folder_that_we_did_not_make_is_left_alone(project):
    (project / "model").mkdir()
    (project / "model/means").write_text("precious")
    assert "left alone" in project.refusal("package")
    assert "left alone" in refusal("train", project.folder)
    assert contents(project / "model") == {Path("means"): b"precious"}


def test_the_report_is_self_contained_and_keeps_text_as_text(trained):
    edit(trained / "etc/config.yaml", "name: project", "name: <b>mine</b>")
    wrong, unknown, long = trained.ids("train")[:3]
    text = trained / "etc/all.transcription"
    edit(text, f"</s> ({unknown})", f"{'x<script ' * 9}</s> ({unknown})")
    edit(text, f"</s> ({long})", f"{'KITCHEN ' * 40}</s> ({long})")
    edit(text, f"</s> ({wrong})", f"CHANNEL SIX SEVEN </s> ({wrong})")
    page = (trained / trained.data("report")["report"]).read_text()
    assert "<script" not in page and "<b>" not in page
    assert "not in the dictionary: x&lt;script" in page
    assert re.search(f"{long}</td><td>its audio is too short", page)
    assert wrong in page.partition("Worst-fitting")[2].partition("Skipped")[0]
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 4


def test_the_report_explains_what_it_lacks(project, monkeypatch):
    assert "no model yet" in project.refusal("report")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pstrain[plots]" in project.refusal("report")


def test_another_script_trains_in_an_awkward_folder_under_the_c_locale(demo_corpus, tmp_path):
    source = Source.cut(demo_corpus, tmp_path / "mes données", 120)
    cyrillic = {ord("A") + n: 0x430 + n for n in range(26)}
    lines = (f"{name} {text.translate(cyrillic)}\n" for name, _, text in source.utterances())
    source.text.write_text("".join(lines).replace("\n", "!\n"), encoding="utf-8")
    aspirated = "\u02b0"
    entries = map(str.split, source.dictionary.read_text().splitlines())
    lines = (
        f"{w.translate(cyrillic)} {' '.join(p + aspirated for p in ps)}\n" for w, *ps in entries
    )
    source.dictionary.write_text("".join(lines), encoding="utf-8")
    (tmp_path / "small.yaml").write_text(SMALL)
    project = Project(tmp_path / "modèle à $moi")
    command = ["pstrain", "--json", "train", project.folder, "--config", tmp_path / "small.yaml"]
    environment = {**SCRIPTS_ONLY, "LC_ALL": "C"}
    options = *source.options, "--test-fraction", "0.1"
    made = json.loads(subprocess.check_output([*command, *options], env=environment))
    assert made["scores"]["words"]["rate"] < 0.3
    assert made["scores"]["words"]["total"] > 60
    assert made["scores"]["out_of_vocabulary"] == 0
    project.run("report")


def test_importing_the_package_is_cheap_and_every_export_exists():
    script = "import sys, pstrain; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
    names = [name for names in pstrain._EXPORTS.values() for name in names]
    assert all(callable(getattr(pstrain, name)) and name in dir(pstrain) for name in names)


@pytest.mark.slow
def test_the_tutorial_can_be_followed(demo_project, tmp_path):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    script = script.replace("pstrain demo demo", f"ln -s {demo_project} demo")
    script += f"python - <<'END'\n{re.findall(r'(?s)```python.(.*?)```', page)[0]}END\n"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=SCRIPTS_ONLY, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    rates = [float(rate) for rate in re.findall(r"Word error rate: ([\d.]+)%", done.stdout)]
    assert len(rates) == 4 and max(rates) < 10
    assert done.stdout.count("will match any speech: SCULLERY") == 1
    split = r"\d+ utterances for training and \d+ for testing"
    assert re.findall(split, page)[0] == re.findall(split, done.stderr)[0]


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/mine.wav").touch()
    assert "is neither empty nor the demo's" in refusal("demo", tmp_path)


def test_a_caller_may_decode_at_a_higher_rate(reference, demo_corpus):
    """The decoder reads feat.params last, so a rate in it would overrule the caller's."""
    model = reference / "model"
    paths = {"hmm": model, "dict": model / "dictionary.dict", "lm": model / "training.lm"}
    samples, _ = soundfile.read(demo_corpus / "wav/awb/awb_train_001.wav", dtype="int16")
    texts = []
    for rate in 16000, 44100:
        decoder = Decoder(**{name: str(path) for name, path in paths.items()}, samprate=rate)
        decoder.start_utt()
        decoder.process_raw(soxr.resample(samples, 16000, rate).tobytes(), full_utt=True)
        decoder.end_utt()
        texts.append(decoder.hyp().hypstr)
    assert texts[0] == texts[1] != ""

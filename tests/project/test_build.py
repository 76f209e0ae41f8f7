import shutil
import subprocess
import sys

import classic_projects
import pocketsphinx
import pytest
import soundfile
from classic_projects import SCRIPTS_ONLY, contents
from decoded import assert_recognises_new_sentences
from projects import Project, Source, edit, succeed, trained_stages, work_done

from pstrain.formats.model import mdef, parameters
from pstrain.project import targets

ALL = ["ci-1g", "cd-untied", "cd-1g", "cd-2g"]


def test_every_target_builds_and_decodes(well_trained, demo_corpus):
    for target in targets.NAMES:
        model = well_trained.model(target)
        assert well_trained.data("build", target)["model"] == str(model)
        if target == "flat":  # it loads, but cannot tell one phone from another
            pocketsphinx.Decoder(hmm=str(model), dict=str(demo_corpus / "etc/demo.dic"), lm=None)
        else:
            assert_recognises_new_sentences(model, demo_corpus)
        if target.endswith("g"):
            means = parameters.read_gaussians(model / "means")[0]
            assert means.shape[1] == targets.n_density(target)


@pytest.mark.parametrize(
    "settings, extra",
    [
        ("lda_dimension: 20", "feature_transform"),
        ("model_type: ptm, densities: 8", "sendump"),
        ("model_type: semi, densities: 32, lda_dimension: 20", "sendump"),
        ("states: 5, skip_states: true, multipron: false", "mdef"),
    ],
)
def test_other_kinds_of_model_build_and_decode(demo_corpus, tmp_path, settings, extra):
    source = Source.cut(demo_corpus, tmp_path / "source", 160)
    project = Project.create(tmp_path / "project", *source.options)
    edit(
        project / "etc/config.yaml",
        "  densities: 2\n  lda_dimension: 0\n",
        "" if "dens" in settings else "  densities: 1\n",
    )
    project.set(f"training: {{{settings}}}").run("package")
    assert (project / "model" / extra).exists()
    assert mdef.read(project / "model/mdef").n_state == (5 if "states" in settings else 3)
    assert_recognises_new_sentences(project / "model", demo_corpus)


def test_a_repeated_build_does_nothing_and_imports_nothing_heavy(trained):
    before = trained.snapshot()
    script = "import sys, pstrain; pstrain.build(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, trained.folder], text=True)
    assert not {"soundfile", "pocketsphinx", "scipy", "jinja2", "matplotlib"} & set(modules.split())
    changed = {
        path.name for path, status in trained.snapshot().items() if before.get(path) != status
    }
    assert changed <= {"commands.sh", "lock", ".lock"}


def test_a_moved_project_needs_no_work(trained, tmp_path):
    assert work_done(Project(trained.folder.rename(tmp_path / "moved é")).run("build")) == []


@pytest.mark.parametrize(
    "old, new, stages",
    [
        ("senones: 110", "senones: 100", ALL[2:]),
        ("  tied: {n_iterations: 2}", "  tied: {n_iterations: 1}", ALL[2:]),
        ("# lifter:", "lifter: 20", ALL),
        ("# version: 1", "version: 2", []),
    ],
)
def test_a_setting_rebuilds_what_depends_on_it(trained, old, new, stages):
    edit(trained / "etc/config.yaml", old, new)
    assert trained_stages(trained.run("build")) == stages


def test_an_untied_setting_rebuilds_the_tied_models_and_no_phone_model(well_trained):
    """A smaller project's trees have so few splits that they may come out the same."""
    before, config = contents(well_trained.model("cd-2g")), well_trained / "etc/config.yaml"
    edit(config, "untied: {n_iterations: 2}", "untied: {n_iterations: 1}")
    assert trained_stages(well_trained.run("build")) == ALL[1:]
    assert contents(well_trained.model("cd-2g")) != before


@pytest.mark.parametrize("part, stages", [("train", ALL), ("test", [])])
def test_only_training_text_and_audio_affect_a_model(trained, part, stages):
    name = trained.ids(part)[0]
    edit(trained / "etc/all.transcription", f"</s> ({name})", f"AND </s> ({name})")
    outcome = trained.run("build")
    assert trained_stages(outcome) == stages
    assert not any("cepstra" in title or "flat start" in title for _, title in work_done(outcome))

    before = trained.snapshot()
    samples, rate = soundfile.read(trained / f"audio/{name}.wav", dtype="int16")
    soundfile.write(trained / f"audio/{name}.wav", samples[160:], rate)
    assert trained_stages(trained.run("build")) == stages
    after = trained.snapshot()
    assert [p.stem for p in after if p.suffix == ".mfc" and after[p] != before[p]] == [name]


def test_an_unspoken_word_changes_no_phone_model(trained):
    (trained / "shared/patch.dict").write_text("ZOOZOO Z UW Z UW\n")
    assert trained_stages(trained.run("build")) == ALL[2:]


@pytest.mark.parametrize("words", [("--dry-run", "build"), ("build", "--dry-run")])
def test_a_dry_run_prints_the_plan_and_writes_nothing(project, words):
    before = project.snapshot()
    plan = project.run(*words, "ci-2g").out
    assert "ci-2g\n" in plan and "to do" in plan and "up to date" not in plan
    assert project.snapshot() == before


def test_the_plan_leaves_out_finished_work(trained):
    plan = trained.data("build", "cd-4g", "--dry-run")["plan"]
    assert [line for line in plan if "to do" in line] == [plan[-1]]
    assert plan[-2] == "cd-4g"


def test_triphones_can_start_from_another_configurations_phones(trained):
    (trained / "etc/configs.yaml").write_text(
        "few: {training: {senones: 100, ci: {n_iterations: 1}}}\nlong: {training: {states: 5}}\n"
    )
    outcome = trained.run("build", "cd-1g", "--config", "few", "--from-ci-config", "default")
    assert trained_stages(outcome) == ["cd-untied", "cd-1g"]
    assert contents(trained.model("cd-untied", "few")) == contents(trained.model("cd-untied"))
    assert trained_stages(trained.run("test", "cd-1g", "--config", "few")) == []
    message = trained.refusal("build", "--config", "long", "--from-ci-config", "default")
    assert "differ in training.states" in message


def test_alignments_can_be_saved(trained):
    folder = trained.data("build", "--save-alignments")["alignments"]
    assert sorted(path.stem for path in (trained / folder).iterdir()) == trained.ids("train")


def test_passes_are_logged_and_stop_at_a_small_relative_gain(project):
    edit(project / "etc/config.yaml", "ci: {n_iterations: 8}", "ci: {convergence_threshold: 0.005}")
    project.run("build", "ci-1g")
    assert {"seconds", "retried", "skipped"} <= project.passes()[0].keys()
    *_, a, b, c = (each["likelihood"] for each in project.passes())
    assert c - b <= 0.005 * abs(b) < b - a


def test_training_can_stop_at_a_held_out_phone_error_rate(project):
    project.set("training: {stop_at_phone_error_rate: 0.5}").run("build", "ci-1g")
    passes = (each for each in project.passes() if each["model"] != "whole-phones")
    *earlier, last = (each["phone_error_rate"] for each in passes)
    assert len(earlier) < 3 and last <= 0.5 < min(earlier, default=1)
    work = project / "experiments/default/work/default"
    held_out = set((work / "held_out.fileids").read_text().split())
    assert held_out and held_out < set(project.ids("train"))
    assert held_out.isdisjoint((work / "train.fileids").read_text().split())


def test_experiments_share_features_at_the_same_time(project):
    command = ["pstrain", "build", "ci-1g", "-C", project.folder, "--experiment"]
    runs = [subprocess.Popen([*command, name], env=SCRIPTS_ONLY) for name in ("a", "b")]
    assert [run.wait() for run in runs] == [0, 0]
    assert contents(project / "experiments/a/models") == contents(project / "experiments/b/models")
    (folder,) = (project / "shared/features").iterdir()
    assert {"feat.params", "globalmean", "globalvar"} < {path.name for path in folder.iterdir()}
    assert len(list(folder.glob("*.mfc"))) == 60
    assert project.data("features", "--config", "telephone")["features"] != str(folder)


@pytest.mark.slow
def test_the_script_makes_the_same_model(project):
    project.run("build", "ci-1g")
    made = contents(project.model("ci-1g"))
    shutil.rmtree(project / "experiments/default/models")
    subprocess.run([project / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert contents(project.model("ci-1g")) == made


def test_the_sphinxtrain_configuration_gives_the_classic_recipes_model(demo_corpus, tmp_path):
    classic = classic_projects.Project.create(tmp_path / "classic", demo_corpus, n_train=60)
    for name in "etc/demo_train.fileids", "etc/demo_train.transcription":
        classic.write_lines(name, sorted(classic.lines(name), key=lambda line: line.split()[-1]))
    classic.set(CFG_MAX_ITERATIONS=10, CFG_FINAL_NUM_DENSITIES=1).train()
    text, words = classic / "etc/demo_train.transcription", classic / "etc/demo.dic"
    ours = Project(tmp_path / "ours")
    succeed(
        "setup",
        ours.folder,
        "--audio",
        classic / "wav",
        "--transcription",
        text,
        "--dictionary",
        words,
    )
    (ours / "etc/configs.yaml").write_text("sphinxtrain: {training: {senones: 120}}\n")
    ours.set("split: {test_fraction: 0}").run("build", "cd-1g", "--config", "sphinxtrain")
    for name in "means", "variances", "mdef":
        expected = (classic.model / name).read_bytes()
        assert (ours.model("cd-1g", "sphinxtrain") / name).read_bytes() == expected

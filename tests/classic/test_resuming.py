"""A run that is stopped in any way, at any moment, ends with the bytes of an unbroken one."""

import json
import random
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest
import soundfile
from classic_projects import COMMAND, Project, contents, work_done

from pstrain.programs import mk_flat, norm

# Runs the command, counts each stage's changes to files, and sends itself a signal at one of them.
INTERRUPTED = """
import collections, json, os, sys
from pstrain.commands.sphinxtrain import main

target, moment, number = json.loads(sys.argv[1])
stage, changes = None, collections.Counter()

def watch(event, arguments):
    global stage
    opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if opens or event in ("os.rename", "os.remove", "os.mkdir"):
        if str(arguments[0]).startswith("logdir/") and str(arguments[0]).endswith(".log"):
            stage = str(arguments[0]).split("/")[1]
        changes[stage] += 1
        if (stage, changes[stage]) == (target, moment):
            os.kill(os.getpid(), number)

sys.addaudithook(watch)
status = main(["run", "-j", "1"])
print(json.dumps(changes))
sys.exit(status)
"""
RECIPES = {
    "realigned": {
        "CFG_VOCAB_DICT": "yes",
        "CFG_LDA_MLLT": "yes",
        "CFG_LDA_DIMENSION": 12,
        "CFG_MULTIPRON": "yes",
        "CFG_CI_REESTIMATE_AFTER_MULTIPRON": "yes",
        "DEC_CFG_MLLR": "yes",
    },
    "shared": {
        "CFG_HMM_TYPE": ".ptm.",
        "CFG_INITIAL_NUM_DENSITIES": 4,
        "CFG_FINAL_NUM_DENSITIES": 4,
        "CFG_FORCEDALIGN": "yes",
    },
    "warped": {"CFG_VTLN": "yes", "CFG_VTLN_STEP": 0.3, "CFG_CD_TRAIN": "no"},
}


def interrupt(project, stage=None, moment=0, number=signal.SIGKILL):
    command = [sys.executable, "-c", INTERRUPTED, json.dumps([stage, moment, number])]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def results(project):
    return project.models(), contents(project / "result"), project.lines("commands.sh")


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.slow
def test_a_run_killed_in_every_stage_ends_with_the_same_bytes(corpus, tmp_path, recipe):
    unbroken = Project.create(tmp_path / "unbroken", corpus, 40, 3).set(**RECIPES[recipe])
    broken = unbroken.copy(tmp_path / "broken")
    whole = interrupt(unbroken)
    assert whole.returncode == 0, whole.stderr
    changes = json.loads(whole.stdout.splitlines()[-1])
    del changes["null"]
    rng = random.Random(recipe)
    for stage, n_change in changes.items():
        # A stage's last few changes are the next one's first, or the end of the run.
        moment = rng.randint(1, max(1, n_change - 8))
        assert interrupt(broken, stage, moment).returncode == -signal.SIGKILL, stage
    broken.run()
    assert results(broken) == results(unbroken)
    assert not list(broken.folder.rglob("*.tmp"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_training_resumes_at_the_unfinished_pass(project, reference, number):
    stopped = interrupt(project, "20.ci_hmm", 105, number)
    if number == signal.SIGINT:
        assert (stopped.returncode, stopped.stderr.splitlines()[-1]) == (130, "Interrupted.")
    n_done = len(project.events("pass"))
    assert 0 < n_done < 4
    assert f"resuming after pass {n_done}" in project.train().out
    assert project.models() == reference.models()
    assert set(Counter((e["model"], e["pass"]) for e in project.events("pass")).values()) == {1}


def test_a_full_disk_names_the_stage_and_the_run_can_go_on(project, reference):
    for most_bytes in 4_000, 33_000, 100_000:
        stopped = subprocess.run(
            [*COMMAND, "run"],
            cwd=project.folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda n=most_bytes: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
        )
        assert stopped.returncode == 1
        assert "File too large" in stopped.stderr and "Stopped in " in stopped.stderr
        assert "Traceback" not in stopped.stderr and not list(project.folder.rglob("*.tmp"))
    project.train()
    assert project.models() == reference.models()


def test_a_second_run_in_the_project_is_refused(project, monkeypatch):
    real, second = mk_flat.main.call, []

    def start_another(words):
        second.append(subprocess.run([*COMMAND, "run"], capture_output=True, text=True))
        return real(words)

    monkeypatch.setattr(mk_flat.main, "call", start_another)
    project.run("--until", "20")
    assert second[0].returncode == 1 and "another run is at work" in second[0].stderr


def test_a_repeated_run_does_no_work_and_says_the_same(trained):
    trained.run()
    script, again = trained.lines("commands.sh"), trained.run()
    assert work_done(again) == [] and "Word error rate" in again.out
    assert trained.lines("commands.sh") == script


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"CFG_NPART": 8, "CFG_QUEUE_TYPE": "Queue::POSIX"}, []),
        (
            {"CFG_FINAL_NUM_DENSITIES": 4},
            ["check the corpus", "train demo.cd_cont_120_4", "copy to demo.cd_cont_120"],
        ),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(trained, settings, expected):
    assert work_done(trained.set(**settings).train()) == expected


def test_a_changed_transcript_keeps_the_features_and_the_flat_start(trained):
    trained.edit("etc/demo_train.transcription", "KITCHEN", "OFFICE")
    done = work_done(trained.train())
    assert done[:2] == ["check the corpus", "train demo.ci_cont"] and done[-1].startswith("copy")


def test_replaced_audio_is_never_covered_by_old_features(trained):
    trained.own_audio()
    assert work_done(trained.train()) == ["cepstra in feat"]
    path, before = trained.first_recording(), trained.models()
    samples, _ = soundfile.read(path)
    soundfile.write(path, samples, 8000)
    cause = "is sampled at 8000 Hz, not 16000; lower CFG_WAVFILE_SRATE"
    assert f"{path.name}: {cause}" in trained.refusal()
    assert path.stem in trained.refusal("run", "-f", "20")
    soundfile.write(path, samples / 2, 16000)
    trained.train()
    assert trained.models() != before


@pytest.mark.parametrize("has_ledger", [True, False])
def test_an_edited_model_is_backed_up_before_its_stage_is_redone(trained, reference, has_ledger):
    if not has_ledger:  # as the first release left it
        (trained / ".pstrain/.written.json").unlink()
        (trained / "demo.html").unlink()
    (trained.model / "feat.params").write_text("-beam 1e-80\n")
    assert "feat.params.bak" in trained.train().err
    assert [
        path.read_text() for path in trained.folder.rglob("*.bak") if "commands" not in path.name
    ] == ["-beam 1e-80\n"]
    (trained.model / "feat.params.bak").unlink()
    assert trained.models() == reference.models()


def test_the_number_of_workers_changes_no_byte(project, reference):
    project.run("-j", "8")
    assert results(project) == results(reference)


def test_counts_left_by_other_runs_are_not_summed(project, reference):
    for part in range(1, 4):
        (stale := project / f"bwaccumdir/demo_buff_{part}").mkdir(parents=True)
        shutil.copyfile(reference.model / "mixture_weights", stale / "mixw_counts")
    project.train()
    assert project.models() == reference.models()


def test_a_missing_folder_of_counts_is_an_error_and_the_next_run_recovers(
    project, reference, monkeypatch
):
    real = norm.main.call

    def lose_counts(words):
        if (folder := words["-accumdir"][0]).endswith("counts"):
            shutil.rmtree(folder)
        return real(words)

    with monkeypatch.context() as patch:
        patch.setattr(norm.main, "call", lose_counts)
        assert "counts: no such accumulator folder" in project.refusal()
    project.train()
    assert project.models() == reference.models()


def test_more_parts_and_workers_than_utterances_change_nothing(corpus, tmp_path):
    one = Project.create(tmp_path / "one", corpus, 2)
    four = one.copy(tmp_path / "four").set(CFG_NPART=4)
    one.run("--until", "20", "-j", "1")
    four.run("--until", "20", "-j", "4")
    assert four.models() == one.models()

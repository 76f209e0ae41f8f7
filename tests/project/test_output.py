"""What the project commands print, by default and with --verbose."""

import io
import re
import shutil

import pytest
from projects import Project, as_typed, edit

import pstrain

STEP_OR_PASS = re.compile(r"pass \d+:|: [\d.]+ s$|: up to date$", re.MULTILINE)


def test_training_shows_stages_warnings_and_the_result(source, project):
    edit(source.text, "\n", " blorf\n")
    outcome = as_typed("train", project.folder, "--test-fraction", 0.1)
    assert outcome.status == 0, outcome.err
    headings = re.findall(r"^\[(\d+)/9\] (.*)", outcome.err, re.MULTILINE)
    assert [int(number) for number, _ in headings] == list(range(1, 10))
    assert headings[6][1] == "Training tied triphones, with 2 Gaussians per state (cd-2g)"
    assert "54 utterances for training and 6 for testing" in outcome.err
    assert re.search("Warning: .*blorf", outcome.err, re.IGNORECASE)
    assert f"The logs are in {project / 'experiments/default/logs/default'}\n" in outcome.err
    assert "Word error rate: " in outcome.out
    assert not STEP_OR_PASS.search(outcome.err) and "\r" not in outcome.err
    (log,) = project.folder.glob("experiments/default/logs/default/cd-2g/train-*.log")
    assert "cd-2g-default pass 2: log likelihood" in log.read_text()


def test_stages_that_are_up_to_date_are_not_announced(trained):
    assert as_typed("build", "-C", trained.folder).err == "Every stage was already up to date.\n\n"
    lines = as_typed("build", "cd-4g", "-C", trained.folder).err.splitlines()
    assert lines[0] == "[8/8] Training tied triphones, with 4 Gaussians per state (cd-4g)"
    assert lines[1].startswith("Finished in ")


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("is_terminal", [False, True])
def test_passes_have_lines_only_if_verbose(project, verbose, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    pstrain.build(project.folder, "ci-1g", progress=stream, verbose=verbose)
    text = stream.getvalue()
    assert bool(re.search(r"pass 1: log likelihood \S+ a frame\n", text)) == verbose
    assert ("%|" in text) == (is_terminal and not verbose)


def test_verbose_alone_prints_to_standard_error(trained, capsys):
    pstrain.build(trained.folder)
    assert capsys.readouterr() == ("", "")
    pstrain.build(trained.folder, verbose=True)
    assert STEP_OR_PASS.search(capsys.readouterr().err)


def test_a_failed_run_does_not_say_that_it_finished(project):
    shutil.rmtree(project / "audio")
    outcome = as_typed("build", "-C", project.folder)
    assert outcome.status == 1
    assert "Finished" not in outcome.err and "up to date" not in outcome.err


@pytest.mark.parametrize("options", [[], ["--verbose"]])
def test_a_failure_names_the_stage_as_it_was_shown(project, options):
    with (project / "etc/all.transcription").open("a") as stream:
        stream.write("<s> OPEN </s> (unrecorded)\n")
    lines = as_typed("build", "-C", project.folder, *options).err.splitlines()
    assert re.match(rf"Stopped in {re.escape(lines[0])}(, at: .*)?\. Its log is ", lines[-1])
    assert (", at: " in lines[-1]) == bool(options)


def test_alignments_and_the_report_keep_letter_case(source, tmp_path):
    source.text.write_text(source.text.read_text().lower())
    entries = (line.split(None, 1) for line in source.dictionary.read_text().splitlines())
    source.dictionary.write_text("".join(f"{word.lower()} {phones}\n" for word, phones in entries))
    project = Project.create(tmp_path / "lower", *source.options)
    scores = pstrain.test(project.folder, "ci-1g")
    rows = re.findall(r"^(?:REF|HYP): (.*)", scores.alignments.read_text(), re.MULTILINE)
    assert rows and " ".join(rows).islower()
    word = max(scores.commonest_errors[0][:2])
    page = pstrain.report(project.folder, "ci-1g").read_text()
    assert f">{word.lower()}</td>" in page and f">{word.upper()}</td>" not in page


def test_a_dry_run_lists_every_step_without_verbose(project):
    plan = as_typed("build", "ci-1g", "--dry-run", "-C", project.folder).out
    assert "ci-1g\n" in plan and "  train ci-1g-default: to do" in plan

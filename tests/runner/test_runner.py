import io
import logging
import subprocess
from dataclasses import astuple, dataclass
from pathlib import Path, PurePath

import pytest
from classic_projects import contents

from pstrain.cli.output import echo
from pstrain.errors import InputError
from pstrain.runner import progress
from pstrain.runner import run as runner
from pstrain.runner.fingerprints import FileSet
from pstrain.runner.progress import Overview

FOLDERS = runner.Folders(Path(), Path("records"), Path("logs"), Path("work"), Path("commands.sh"))
SOURCE, TARGET = Path("source"), Path("target")


@dataclass(frozen=True)
class Settings:
    source: object = SOURCE
    level: float = 1


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def copied(tmp_path):
    """Run one step that copies a file, and return whether it did the work."""
    (tmp_path / SOURCE).write_text("one")

    def run_once(uses=None, wanted=True, **options):
        calls = []
        with runner.opened(FOLDERS, **options) as run:
            run.begin_stage("stage", wanted=wanted)

            def work(step):
                calls.append(step.copy(SOURCE, TARGET))

            run.step("copy", work, uses=uses or Settings(), makes=[TARGET])
        return bool(calls)

    return run_once


def test_work_is_reused_exactly_while_inputs_settings_and_outputs_hold(copied, tmp_path):
    assert copied() and not copied()
    (tmp_path / SOURCE).write_text("one")
    assert not copied()
    (tmp_path / SOURCE).write_text("two")
    assert copied() and not copied()
    (tmp_path / TARGET).write_text("edited")
    assert copied()
    (tmp_path / TARGET).unlink()
    assert copied() and copied(Settings(level=2))


def test_a_pure_path_stands_for_its_name_and_a_file_set_for_its_files(copied, tmp_path):
    (tmp_path / "a.wav").write_text("one")
    named, listed = Settings(PurePath("a.wav")), Settings(FileSet(PurePath(), ("a",), "wav"))
    assert copied(named)
    (tmp_path / "a.wav").write_text("other")
    assert not copied(named) and copied(listed) and not copied(listed)
    (tmp_path / "a.wav").write_text("the third")
    assert copied(listed)


def test_damaged_records_only_cost_the_work(copied, tmp_path):
    copied()
    for record in (tmp_path / FOLDERS.records).iterdir():
        record.write_bytes(record.read_bytes()[:20])
    assert copied() and not copied()


def test_a_dry_run_and_an_unwanted_stage_do_nothing(copied, tmp_path):
    assert not copied(dry=True)
    assert list(tmp_path.iterdir()) == [tmp_path / SOURCE]
    assert not copied(wanted=False)


def test_the_script_keeps_any_name_and_text_as_it_is(tmp_path):
    names = ["-rf", "a b", "$(touch x)", "q'\"`;*", "ü\udcff"]

    (first := tmp_path / "first").mkdir()

    def work(step):
        step.mkdir(first / "out")
        for name in names:
            step.write(first / name, f"{name}\n%s \\n EOF\n")
            step.copy(first / name, first / "out" / name)
            step.remove(first / name)

    with runner.opened(runner.Folders(*(first / path for path in astuple(FOLDERS)))) as run:
        run.step("write\ntouch x", work, uses=(), makes=[first / "out"])
    (second := tmp_path / "second").mkdir()
    (first / FOLDERS.script).rename(second / FOLDERS.script)
    subprocess.run([second / FOLDERS.script], check=True)
    assert contents(second / "out") == contents(first / "out")
    assert sorted(path.name for path in second.iterdir()) == ["commands.sh", "out"]


@pytest.mark.parametrize(("damage", "resumed"), [(None, 1), ("setting", None), ("file", None)])
def test_a_checkpoint_is_taken_up_only_if_it_still_holds(tmp_path, damage, resumed):
    def fail(step):
        step.mkdir(step.scratch)
        step.write(step.scratch / "model", "pass 1")
        step.checkpoint(1, [step.scratch / "model"])
        raise InputError("no good")

    with pytest.raises(InputError, match="no good"), runner.opened(FOLDERS) as run:
        run.step("loop", fail, uses=0, makes=[TARGET])
    if damage == "file":
        next(tmp_path.glob("work/*/model")).write_text("")
    with runner.opened(FOLDERS) as run:
        uses = int(damage == "setting")
        assert run.step("loop", lambda step: step.resumed, uses=uses, makes=[TARGET]) == resumed
    assert not list(tmp_path.glob("work/*"))


def test_the_scratch_folder_of_a_finished_step_is_removed_by_the_next_run(tmp_path):
    with runner.opened(FOLDERS) as run:
        name = run.step("loop", lambda step: step.scratch.name, uses=0, makes=[])
    left = tmp_path / "work" / name  # as after a kill between the record and the clean-up
    left.mkdir(parents=True)
    for dry in (True, False):
        with runner.opened(FOLDERS, dry=dry) as run:
            assert run.step("loop", lambda _: "done again", uses=0, makes=[]) == name
        assert left.exists() == dry


def test_output_goes_to_the_log_and_each_warning_to_the_console_once(tmp_path, capsys):
    console, logger = logging.StreamHandler(io.StringIO()), logging.getLogger("pstrain.programs.x")

    def work(_):
        echo("chatter")
        logger.info("detail")
        for n in range(3):
            logger.warning("%d states are odd", n)

    logging.getLogger("pstrain").addHandler(console)
    try:
        with runner.opened(FOLDERS) as run:
            run.begin_stage("stage")
            run.step("talk", work, uses=(), makes=[])
    finally:
        logging.getLogger("pstrain").removeHandler(console)
    assert (console.stream.getvalue(), capsys.readouterr().out) == ("0 states are odd\n", "")
    (log,) = tmp_path.glob("logs/stage/*.log")
    assert log.read_text().startswith("chatter\nINFO: detail\n") and "2 states" in log.read_text()


@pytest.mark.parametrize("terminal", [False, True])
def test_a_bar_is_drawn_only_on_a_terminal(copied, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    copied(progress=progress.for_stream(stream, {"stage": 1}))
    assert "copy: " in stream.getvalue()
    assert ("\r" in stream.getvalue()) == ("%|" in stream.getvalue()) == terminal


def test_the_estimate_goes_by_the_stages_that_had_work_to_do(monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    bar = progress.Bar(io.StringIO(), {"reused": 50, "short": 1, "long": 4, "last": 1})
    for stage, seconds in ("reused", 0), ("short", 10), ("long", 20):
        assert bar.estimate()[1] is None
        bar.begin_stage(stage)
        now[0] += seconds
    assert bar.estimate() == (0.5, 30)
    bar.close()


def test_a_stage_that_is_added_later_gets_its_number():
    stream = io.StringIO()
    display = Overview(stream, {"first": "First", "last": "Last"}, {})
    for name in "middle", "first":  # the second is planned already
        display.add_stage(name, "Middle", 1, before="last")
    for name in "first", "middle", "last":
        display.begin_stage(name)
        display.begin_step("work")
    assert stream.getvalue().splitlines() == ["[1/3] First", "[2/3] Middle", "[3/3] Last"]

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pstrain.errors import InputError
from pstrain.storage import drafts, files, ownership


def publish(folder, obsolete=(), **texts):
    with ownership.beside(folder / "any").writing([folder / name for name in obsolete]):
        for name, text in texts.items():
            files.write_text(folder / name, text)


def listing(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_our_own_files_are_replaced_and_removed_in_silence(tmp_path, caplog):
    publish(tmp_path, a="1", b="1")
    publish(tmp_path, ["a", "b"], a="2")
    assert listing(tmp_path) == {"a": "2"} and not caplog.text


def test_an_edited_output_is_written_again_and_the_edit_is_kept(tmp_path, caplog):
    publish(tmp_path, a="1")
    for edit, backup in ("mine", "a.bak"), ("more", "a.2.bak"):
        (tmp_path / "a").write_text(edit)
        publish(tmp_path, a="1")
        assert backup in caplog.text
    assert listing(tmp_path) == {"a": "1", "a.bak": "mine", "a.2.bak": "more"}


def test_an_edit_of_a_projects_file_stays_with_a_notice_until_we_have_something_new(
    tmp_path, caplog
):
    caplog.set_level(logging.INFO, "pstrain")
    path = tmp_path / "a"
    ownership.beside(path).write({path: "1"})
    assert not caplog.text
    path.write_text("mine")
    ownership.beside(path).write({path: "1"})
    assert "Your edits stay in a," in caplog.text
    with pytest.raises(InputError, match="--force"):
        ownership.beside(path).write({path: "2"})
    assert listing(tmp_path) == {"a": "mine"}
    ownership.beside(path).write({path: "2"}, force=True)
    assert listing(tmp_path) == {"a": "2", "a.bak": "mine"}


def publish_until_killed(folder, n_renamed, **texts):
    """Stop after some of the outputs are in place, before the record says so."""
    real = files.publish

    def some(finished):
        if folder / ownership.RECORD in finished:
            return real(finished)
        real(dict(list(finished.items())[:n_renamed]))
        raise KeyboardInterrupt

    with mock.patch.object(files, "publish", some), pytest.raises(KeyboardInterrupt):
        publish(folder, **texts)


NAMES = st.sampled_from("ab")
OUTPUTS = st.dictionaries(NAMES, st.sampled_from(["1", "2", "3", ""]), min_size=1)
EVENTS = st.one_of(
    st.tuples(st.just("write"), OUTPUTS, st.lists(NAMES)),
    st.tuples(st.just("kill"), OUTPUTS, st.integers(0, 2)),
    st.tuples(st.sampled_from(["edit", "empty", "delete"]), NAMES, st.none()),
)


@given(st.lists(EVENTS, max_size=12), st.none() | st.integers(0, 11))
def test_outputs_hold_what_was_written_and_no_edit_is_lost(events, when_record_is_lost):
    with tempfile.TemporaryDirectory() as name:
        folder, edits, has_lost_record = Path(name), set(), False
        for number, (event, subject, detail) in enumerate(events):
            if number == when_record_is_lost:
                (folder / ownership.RECORD).unlink(missing_ok=True)
                has_lost_record = True
            if event == "write":
                publish(folder, detail, **subject)
                assert subject.items() <= listing(folder).items()
            elif event == "kill":
                publish_until_killed(folder, detail, **subject)
            else:
                edits.discard(listing(folder).get(subject))  # users may undo their own work
                (folder / subject).unlink(missing_ok=True)
                if event == "empty":
                    (folder / subject).touch()
                elif event == "edit":
                    (folder / subject).write_text(f"edit {number}")
                    edits.add(f"edit {number}")
            assert edits <= set(listing(folder).values())
            if not has_lost_record:  # otherwise our own files look like the user's
                assert {path.read_text() for path in folder.glob("*.bak")} <= edits


def test_files_are_still_ours_after_two_kills(tmp_path):
    publish_until_killed(tmp_path, 1, a="1")
    publish_until_killed(tmp_path, 0, a="2")
    publish(tmp_path, a="3")
    assert listing(tmp_path) == {"a": "3"}


def test_a_file_without_a_record_is_the_users_unless_nothing_would_be_lost(tmp_path):
    for name, text in {"other": "mine", "same": "1", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    publish(tmp_path, other="1", same="1", empty="1")
    assert listing(tmp_path) == {"other": "1", "other.bak": "mine", "same": "1", "empty": "1"}


def test_a_link_of_the_users_is_never_written_through(tmp_path):
    publish(tmp_path, a="1")
    (tmp_path / "a").rename(tmp_path / "real")
    (tmp_path / "a").symlink_to("real")
    publish(tmp_path, a="2")
    assert listing(tmp_path) == {"a": "2", "a.bak": "1", "real": "1"}


def test_files_published_before_a_kill_are_still_ours(tmp_path, monkeypatch):
    publish(tmp_path, a="1", b="1")

    def only_the_first(finished, real=files.publish):
        real(dict(list(finished.items())[:1]))
        if len(finished) > 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "publish", only_the_first)
        publish(tmp_path, a="2", b="2")
    assert listing(tmp_path) == {"a": "2", "b": "1"}
    publish(tmp_path, a="3", b="3")
    assert listing(tmp_path) == {"a": "3", "b": "3"}


def test_an_output_may_not_be_an_input_under_another_name(tmp_path):
    (tmp_path / "in").write_text("x")
    (tmp_path / "link").symlink_to("in")
    with pytest.raises(InputError, match="named twice"):
        ownership.check_output(tmp_path / "link", [None, tmp_path / "in"])


def test_only_the_drafts_of_ended_processes_are_cleared(tmp_path):
    script = (
        "import os, pathlib; from pstrain.storage import drafts; here = pathlib.Path();"
        "drafts.name_in(here).touch(); drafts.name_in(here).mkdir()"
    )
    live = drafts.name_in(tmp_path)
    live.touch()
    (tmp_path / ".mine.tmp").touch()
    for _ in range(2):  # the second clears those of the first
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
        assert len(os.listdir(tmp_path)) == 4  # noqa: PTH208
    drafts.clear(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {live.name, ".mine.tmp"}


@pytest.mark.parametrize("names", [None, [], [".DS_Store"], ["mark", "added by the user"]])
def test_a_folder_may_be_filled_if_it_is_new_empty_or_ours(tmp_path, names):
    folder = tmp_path / "output"
    if names is not None:
        folder.mkdir()
        for name in names:
            (folder / name).touch()
    ownership.check_folder(folder, ["mark"], "an earlier mix")
    with drafts.folder_in(tmp_path) as draft:
        (draft / "new").touch()
        drafts.put_in_place(draft, folder)
    assert {path.name for path in folder.iterdir()} == {"new", *(names or ())}


def test_any_other_folder_or_a_file_is_refused(tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(InputError, match="neither empty nor an earlier mix"):
        ownership.check_folder(tmp_path, ["mark"], "an earlier mix")
    with pytest.raises(InputError, match="is not empty"):
        ownership.check_folder(tmp_path)
    with pytest.raises(InputError, match="as a file"):
        ownership.check_folder(tmp_path / "mine", ["mark"])


def test_notes_last_between_runs(tmp_path):
    ids, other = ownership.Note[list[str]]("ids of "), ownership.Note[bool]("other")
    ledger = ownership.beside(tmp_path / "any")
    ledger.set_note(ids.about("a"), ["1"])
    ledger.set_note(ids.about("b"), ["2"])
    ledger.set_note(other, True)
    ledger.remove_note(ids.about("a"))
    ledger.save()
    later = ownership.beside(tmp_path / "any")
    assert [later.read_note(note) for note in later.notes_like(ids)] == [["2"]]
    assert later.read_note(other) is True and later.read_note(ids.about("a")) is None

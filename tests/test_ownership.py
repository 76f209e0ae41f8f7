import os
import subprocess
import sys

import pytest

from pstrain import drafts, files, ownership
from pstrain.errors import InputError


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


def test_an_edit_stays_until_we_have_something_new_and_is_then_kept(tmp_path, caplog):
    publish(tmp_path, a="1")
    for n, (edit, backup) in enumerate([("mine", "a.bak"), ("more", "a.2.bak")], 1):
        (tmp_path / "a").write_text(edit)
        publish(tmp_path, a=str(n))
        assert listing(tmp_path)["a"] == edit
        publish(tmp_path, a=str(n + 1))
        assert backup in caplog.text
    assert listing(tmp_path) == {"a": "3", "a.bak": "mine", "a.2.bak": "more"}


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
        "import os, pathlib; from pstrain import drafts; here = pathlib.Path();"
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

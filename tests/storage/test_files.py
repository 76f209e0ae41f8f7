import pytest

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import files, memo


def test_a_failure_publishes_none_of_the_files_written_together(tmp_path):
    (tmp_path / "old").write_text("kept")
    with pytest.raises(FileNotFoundError, match="absent/new"), files.together():
        files.write_text(tmp_path / "old", "lost")
        files.write_text(tmp_path / "absent/new", "x")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}


def test_legacy_bytes_pass_through(tmp_path):
    (tmp_path / "in").write_bytes(b"caf\xe9\r\n")
    files.write_text(tmp_path / "out", files.read_text(tmp_path / "in"))
    assert (tmp_path / "out").read_bytes() == b"caf\xe9\n"


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "text").write_text("a\n" + "b" * (limits.LINE_CHARACTERS + 1))
    with pytest.raises(InputError, match=r"text:2: .* limit"):
        files.read_lines(tmp_path / "text")


def test_a_remembered_file_is_read_again_once_it_is_rewritten(tmp_path):
    reads, path = [], tmp_path / "file"

    @memo.remembered(1)
    def read(path):
        reads.append(path.read_text())
        return reads[-1]

    with memo.remembering():
        for text in "abc":
            files.write_text(path, text)
            assert read(path) == read(path) == text
    assert read(path) == "c"
    assert reads == ["a", "b", "c", "c"]


def test_the_budget_is_freed_with_its_owner():
    class Owner:
        pass

    first, second = Owner(), Owner()
    assert not memo.reserve(first, 1)
    with memo.remembering(budget_mb=2**20):
        assert memo.reserve(first, 2**39 + 1)
        assert not memo.reserve(second, 2**39 + 1)
        del first
        assert memo.reserve(second, 2**39 + 1)

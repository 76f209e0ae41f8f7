"""A hard link gives a file a second name, as a file system that ignores case does."""

import pytest

from pstrain.errors import UsageError
from pstrain.storage import ownership, same_files


def second_name(path, name):
    other = path.with_name(name)
    if not other.exists():
        other.hardlink_to(path)
    return other


def test_an_output_may_not_be_an_input_under_another_name(tmp_path):
    (tmp_path / "words").touch()
    (tmp_path / "other").touch()
    ownership.check_output(tmp_path / "other", [tmp_path / "words", tmp_path / "absent"])
    with pytest.raises(UsageError, match="is named twice"):
        ownership.check_output(second_name(tmp_path / "words", "WORDS"), [tmp_path / "words"])


def test_paths_that_do_not_exist_yet_are_compared_too(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "link").symlink_to("corpus")
    assert same_files.is_same(tmp_path / "corpus/new", tmp_path / "link/new")
    assert same_files.is_inside(tmp_path / "link/new/deep", tmp_path / "corpus")
    assert same_files.is_inside(tmp_path / "link/new/deep", tmp_path / "corpus/new")
    assert not same_files.is_inside(tmp_path / "corpus2", tmp_path / "corpus")


def test_names_collide_only_where_the_file_system_joins_them(tmp_path):
    (tmp_path / "recording").touch()
    ignores_case = (tmp_path / "RECORDING").exists()
    folder = tmp_path / "audio"
    names = {"first": "ann/a.wav", "other": "ann/b.wav", "second": "ann/A.wav"}
    expected = ("first", "second") if ignores_case else None
    assert same_files.collision(folder, names) == expected
    assert not folder.exists()

    (folder / "ann").mkdir(parents=True)
    for name in names.values():
        if not (folder / name).exists():
            (folder / name).symlink_to(tmp_path / "recording")
    assert same_files.collision(folder, names) == expected

    second_name(tmp_path / "recording", "RECORDING")
    assert same_files.collision(tmp_path, {"a": "recording", "b": "RECORDING"}) == ("a", "b")

from pathlib import Path
from typing import Literal

import mutation
import pytest
from corpus_layouts import write
from pydantic.dataclasses import dataclass

from pstrain.errors import InputError
from pstrain.formats.config import setting_types, yaml_file, yaml_tree
from pstrain.formats.config.setting_types import (
    NO_OTHER_NAMES,
    Choice,
    FilePath,
    Integer,
    ListOf,
    MappingOf,
    Number,
    setting,
)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class Passes:
    count: Integer = setting("Passes.", 10, ge=1)
    beam: Number = setting("Beam.", 1e-90, gt=0, le=1)


@dataclass(frozen=True, config=NO_OTHER_NAMES)
class Config:
    name: str = setting("Name.", "")
    lda: bool = setting("LDA.", False)
    cmn: Choice[Literal["batch", "none"]] = setting("CMN.", "batch")
    folder: FilePath | None = setting("Folder.", Path("audio"))
    retry: ListOf[Number] = setting("Factors.", ())
    labels: MappingOf[str] = setting("Labels.", {})
    ci: Passes = setting("CI.", Passes())
    tied: Passes = setting("Tied.", Passes(count=4))
    spread: Passes = setting("Spread.", Passes(beam=1))


TWO = Passes(2)


def read_file(path):
    return yaml_file.validate(Config, yaml_tree.load(path))


@pytest.fixture
def read(tmp_path):
    return lambda text: read_file(write(tmp_path / "c.yaml", text))


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("# nothing\nci:", {}),
        ("tied: {beam: 1e-100}", {"tied": Passes(4, 1e-100)}),
        ("name: no\nlda: Yes\ncmn: None", {"name": "no", "lda": True, "cmn": "none"}),
        ("name: 1.10\nlabels: {on: 010}", {"name": "1.10", "labels": {"on": "010"}}),
        ("folder:\nretry: 1e10", {"folder": None, "retry": (1e10,)}),
        ("ci: {count: 1e3}\nfolder: ~/a", {"ci": Passes(1000), "folder": Path.home() / "a"}),
        ("name: &a x\nci: &a {count: 2}\n---\ntied: *a", {"name": "x", "ci": TWO, "tied": TWO}),
        ("name:\n  espeak:de", {"name": "espeak:de"}),
        ("retry: [1, '2']", {"retry": (1, 2)}),
        ("ci:\n  count: 3\nci:\nci: {count: 3, beam: 1}", {"ci": Passes(3, 1)}),
        ("\ufeff---\r\nci:\t\r\n\u00a0 count:\u00a0010\r\n---", {"ci": Passes(10)}),
        ("ci: &a {count: 2}\ntied: {<<: *a, beam: 1}", {"ci": Passes(2), "tied": Passes(2, 1)}),
    ],
)
def test_values_are_read_as_their_fields_types(read, text, changed):
    assert read(text) == Config(**changed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ci:\n  cuont: 3", ":2: ci.cuont is no setting; the nearest is count"),
        (
            "beam: 1",
            ":1: beam is no setting; the nearest is ci.beam, so indent 'beam:' under 'ci:'",
        ),
        ("ci.beam: 1", ":1: ci.beam cannot be written with dots; indent 'beam:' under 'ci:'"),
        ("ci:\n  # beam: 1\n  count:3", ":3: put a colon and a space after count"),
        ("ci:\n  count = 3", ":2: put a colon and a space after count"),
        ("ci:\n  count:3\n  # note\n\n  beam: 1", ":2: put a colon and a space after count"),
        ("ci:\n  beam: 1\n  count=3\n# note\nlda: no", ":3: put a colon and a space after count"),
        ("lda:no", ":1: put a colon and a space after lda"),
        ("lda: a:b", ":1: lda takes true or false"),
        ("ci: {count: 3}\nci:\n  count: 4", ":3: count has another value on line 1"),
        ("\nci: {count: 2.5}", r":2: ci.count takes a whole number \(at least 1\), not '2.5'"),
        ("ci: {beam: 0}", r"takes a number \(above 0 and at most 1\)"),
        ("ci: {beam: 1e-400}", "takes a number"),
        ("retry: [nan]", "takes a number"),
        ("retry: 0,5", "takes a number"),
        ("lda: maybe", "takes true or false"),
        ("cmn: live", "takes one of batch, none"),
        ("name:", "takes text, not an empty value"),
        ("ci: 3", "ci takes lines of 'name: value'"),
        ("ci:\n\tcount: 3", ":2: YAML does not allow a tab"),
        ('folder: "C:\\Users"', "single quotes"),
        ("name: \u201can4\u201d", "curly quotes"),
        ("\nname: caf\udce9", ":2: .*UTF-8"),
        ("\nname: *wav", r":2: \*wav names no anchor"),
        ("name: !a b", "is read as a tag"),
        ("folder: ''", "folder takes a path"),
        ("ci: {count: 1e16}", "takes a whole number"),
        ("labels:\n  a: [b]", ":2: labels.a takes text, not a list"),
        ("retry:\n- 1\n- x", ":3: retry takes a number, not 'x'"),
        ("- a", ":1: the file takes lines of 'name: value', not a list"),
        ("retry: &a [*a]", "nested deeper than the limit"),
        ("retry: " + "[" * 40 + "]" * 40, "nested deeper than the limit"),
        ("retry: " + "[" * 100_000, "nested deeper than the limit"),
        ("\n".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 * bool(n)}]" for n in range(20)), "100,000"),
        ("\n".join(f"k{n}: &k{n} [{f'*k{n - 1}' * bool(n)}]" for n in range(2000)), "deeper"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_their_line_and_what_was_expected(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_file_overrides_another_and_errors_keep_their_file(tmp_path):
    base = yaml_tree.load(write(tmp_path / "base", "name: a", "ci: {count: 2, beam: 0.5}"))
    over = yaml_tree.load(write(tmp_path / "over", "ci: {count: 3}"))
    assert yaml_file.validate(Config, yaml_tree.merged(base, over)) == Config(
        "a", ci=Passes(3, 0.5)
    )
    bad = yaml_tree.load(write(tmp_path / "bad", "ci: {beam: 2}"))
    with pytest.raises(InputError, match="bad:1"):
        yaml_file.validate(Config, yaml_tree.merged(bad, over))


def test_defaults_are_kept_as_declared(read):
    """An int default of a float setting must not become a float, which would print otherwise."""
    assert repr(read("ci: {count: 1}\nspread: {count: 1}").spread) == "Passes(count=1, beam=1)"


def test_settings_describe_themselves():
    count = "tied.count", "a whole number (at least 1)", 4, "Passes.", ""
    assert count in setting_types.settings(Config)


def test_a_damaged_file_is_refused_or_valid(tmp_path):
    def read(path):
        assert read_file(path).ci.count >= 1

    text = 'name: "a\\tb"\nretry: [1, 2]\nci: &a\n  count: 3\ntied: *a\nlabels: {a: b}'
    assert mutation.check(write(tmp_path / "c.yaml", text), read)

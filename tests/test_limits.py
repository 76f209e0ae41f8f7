import csv
from pathlib import Path

from pstrain import limits


def spellings(name, value):
    if name.endswith("SECONDS"):
        return [f" {value / 3600:g} hour"]
    return [f" {value:,}", f" {value / 2**20:g} MiB", f" {value / 2**30:g} GiB"]


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text()
    values = {name: value for name, value in vars(limits).items() if name.isupper()}
    values["a cell"] = csv.field_size_limit()
    unstated = [n for n, v in values.items() if not any(s in page for s in spellings(n, v))]
    assert not unstated

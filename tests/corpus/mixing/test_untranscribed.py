import csv

import pytest
import sounds
from corpus_layouts import write

from pstrain.corpus import mixing


def test_recordings_that_no_source_transcribes_are_counted_and_listed(tmp_path):
    for name in "one", "two", "three":
        sounds.save(tmp_path / f"wav/{name}.wav", sounds.bursts(1600, 0))
    write(tmp_path / "a.txt", "one go")
    write(tmp_path / "b.txt", "two go")
    own = (f"{{name: {n}, audio: {tmp_path}/wav, transcription: {tmp_path}/{n}.txt}}" for n in "ab")
    lines = f"sources: [{', '.join(own)}]", "split: {validation: 0, test: 0}"
    report = mixing.mix(mixing.read_recipe(write(tmp_path / "recipe.yaml", *lines)), 1)
    left = report.sources["a"].dropped["no transcript"]
    assert (left.n_utterance, left.hours * 3600) == (1, pytest.approx(0.1))
    with (tmp_path / "mixed/dropped.csv").open(encoding="utf-8-sig") as table:
        rows = [(row["source"], row["id"], row["reason"]) for row in csv.DictReader(table)]
    assert rows == [("a", "three", "no transcript")]

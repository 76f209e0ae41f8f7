"""align and gop replace only what they wrote themselves."""

import pytest
from classic_projects import contents

from pstrain import InputError, align, gop


def test_the_users_textgrids_survive_and_stale_ones_of_ours_go(model, corpus, tmp_path, caplog):
    corrected, dropped, skipped = corpus.texts
    out = tmp_path / "out"
    out.mkdir()
    (out / f"{corrected}.TextGrid").write_text("labelled")
    align(model, **corpus.arguments, output=out)
    assert (out / f"{corrected}.TextGrid.bak").read_text() == "labelled"
    assert f"{corrected}.TextGrid.bak" in caplog.text

    (out / f"{corrected}.TextGrid").write_text("corrected")
    corpus.say(**{skipped: "ZORK"})
    lines = corpus.text.read_text().splitlines(True)
    corpus.text.write_text("".join(line for line in lines if dropped not in line))
    align(model, **corpus.arguments, output=out)
    assert (out / f"{corrected}.TextGrid.2.bak").read_text() == "corrected"
    assert {path.stem for path in out.glob("*.TextGrid")} == corpus.texts.keys() - {
        dropped,
        skipped,
    }


def test_recordings_can_be_aligned_into_one_folder_one_at_a_time(model, corpus, tmp_path):
    for name in corpus.texts:
        align(model, **{**corpus.arguments, "audio": corpus.wav(name)}, output=tmp_path / "out")
    assert {path.stem for path in tmp_path.glob("out/*.TextGrid")} == corpus.texts.keys()


@pytest.mark.parametrize("option", ["output", "html"])
def test_gop_refuses_to_write_over_anything_that_it_reads(model, corpus, tmp_path, option):
    name, text = next(iter(corpus.texts.items()))
    (sidecar := corpus.wav(name).with_suffix(".lab")).write_text(text)
    before = contents(tmp_path)
    for path in sidecar, corpus.wav(name), model / "means":
        with pytest.raises(InputError, match="named twice"):
            gop(model, **{**corpus.arguments, "transcription": None}, **{option: path})
    assert contents(tmp_path) == before


def test_gop_replaces_its_own_scores_but_keeps_another_file(model, corpus, tmp_path):
    (scores := tmp_path / "scores.jsonl").write_text("mine")
    for threshold in 0.1, 0.9:
        gop(model, **corpus.arguments, output=scores, threshold=threshold)
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == ["mine"]

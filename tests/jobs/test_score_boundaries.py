"""`pstrain score` on TextGrids: the errors of boundaries."""

import pytest
from annotation_files import short_textgrid

import pstrain
from pstrain.commands.main import main

WORDS = [(1, 1.3, "on"), (1.3, 1.6, "it")]
PHONES = [(1, 1.1, "AA1"), (1.1, 1.3, "N"), (1.3, 1.4, "IH0"), (1.4, 1.6, "T"), (1.6, 2, "sil")]
# The five boundaries are off by 0, +20, -10, +60 and +25 ms.
FOUND_WORDS = [(1, 1.29, "ON"), (1.29, 1.625, "IT")]
FOUND_PHONES = [(1, 1.12, "AA"), (1.12, 1.29, "N"), (1.29, 1.46, "IH"), (1.46, 1.625, "T")]


@pytest.fixture
def folders(tmp_path):
    right, found = tmp_path / "right", tmp_path / "found"
    right.mkdir()
    found.mkdir()
    short_textgrid(right / "a.TextGrid", {"words": WORDS, "phones": PHONES})
    tiers = {"words (pstrain)": FOUND_WORDS, "phones (pstrain)": FOUND_PHONES}
    short_textgrid(found / "a.TextGrid", tiers | {"words": WORDS, "phones": PHONES})
    return right, found


def test_each_boundary_counts_once(folders, capsys):
    result = pstrain.score(*folders)
    phones = result.boundaries.phones
    assert (phones.n_compared, phones.within_ms) == (5, {10: 0.4, 25: 0.8, 50: 0.8})
    assert (phones.mean_ms, phones.median_ms, phones.bias_ms) == (23, 20, 19)
    assert (result.boundaries.inside_words.bias_ms, result.boundaries.words.bias_ms) == (40, 5)
    assert result.words.errors == 0
    assert main(["score", *map(str, folders)]) == 0
    row = " ".join(capsys.readouterr().out.splitlines()[-2].split())
    assert row == "Phones 5 0 40.0% 80.0% 80.0% 23.0 ms 20.0 ms +19.0 ms"


def test_what_the_hypotheses_lack_is_counted(folders, caplog):
    right, found = folders
    short_textgrid(right / "b.TextGrid", {"words": WORDS, "phones": PHONES})
    short_textgrid(found / "a.TextGrid", {"words": FOUND_WORDS[:1], "phones": FOUND_PHONES[:2]})
    phones = pstrain.score(right, found).boundaries.phones
    assert (phones.n_compared, phones.n_unmatched) == (3, 7)
    assert "1 of 2 references have no hypothesis with times: b" in caplog.text


def test_phones_alone_in_another_alphabet_are_compared(tmp_path):
    ipa = [(*x[:2], y) for x, y in zip(PHONES, "\u0251n\u026at", strict=False)]
    right = short_textgrid(tmp_path / "right.TextGrid", {"phones": ipa})
    result = pstrain.score(right, short_textgrid(tmp_path / "b.TextGrid", {"phones": FOUND_PHONES}))
    assert (result.words, result.boundaries.words, result.boundaries.phones.mean_ms) == (
        None,
        None,
        23,
    )


def test_a_partly_marked_reference_is_compared_with_the_words_at_its_time(tmp_path):
    found = [(n / 2, n / 2 + 0.5, ["no", "yes"][n % 2]) for n in range(10)]
    right = short_textgrid(tmp_path / "right.TextGrid", {"words": [(2.01, 2.51, "no")]})
    result = pstrain.score(right, short_textgrid(tmp_path / "found.TextGrid", {"words": found}))
    assert result.boundaries.words.bias_ms == -10


def test_speakers_are_compared_with_themselves(tmp_path):
    later = [(start + 0.02, end + 0.02, word) for start, end, word in WORDS]
    right = short_textgrid(tmp_path / "r.TextGrid", {"Ann - words": WORDS, "Bo - words": later})
    found = short_textgrid(tmp_path / "f.TextGrid", {"words@Bo": later, "Ann words": WORDS})
    words = pstrain.score(right, found).boundaries.words
    assert (words.n_compared, words.mean_ms) == (6, 0)


def test_a_reference_without_speakers_is_compared_with_all_of_them(tmp_path):
    right = short_textgrid(tmp_path / "right.TextGrid", {"words": WORDS})
    tiers = {"Ann - words": FOUND_WORDS[:1], "Bo - words": FOUND_WORDS[1:]}
    words = pstrain.score(right, short_textgrid(tmp_path / "b.TextGrid", tiers)).boundaries.words
    assert (words.n_compared, words.n_unmatched, words.bias_ms) == (3, 0, 5)


def test_equal_texts_are_not_printed_above_the_boundaries(folders, capsys):
    assert main(["score", *map(str, folders)]) == 0
    assert capsys.readouterr().out.startswith("Word error rate: 0.0%")


def test_a_reference_without_times_is_pointed_out(folders, capsys):
    short_textgrid(folders[0] / "a.TextGrid", {"text": [(0, 2, "on it")]})
    assert main(["score", *map(str, folders)]) == 0
    assert "right has no tiers of words or phones" in capsys.readouterr().err

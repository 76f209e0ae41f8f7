import unicodedata
from pathlib import Path

import pytest

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.errors import InputError, Kind
from pstrain.steps.list_validation import ListValidator
from pstrain.steps.model_size import Advice, ModelSize

ADVICE = Advice(densities="the number of Gaussians", smaller_model="use fewer tied states")
SIZE = ModelSize(3, 0, 1, continuous=False)  # which draws no warning of too little speech
CLEAN = {
    "fileids": "a/u1\na/u2\n",
    "transcription": "<s> GO </s> (u1)\n<s> NO GO </s> (u2)\n",
    "dictionary": "GO G OW\nNO N OW\n",
    "fillers": "<s> SIL\n</s> SIL\n<sil> SIL\n",
    "phones": "G\nN\nOW\nSIL\n",
}
WORDS = [("<s>", "GO", "</s>"), ("<s>", "NO", "GO", "</s>")]


@pytest.fixture
def check(tmp_path):
    def run(size=SIZE, frames=lambda entry: 100, skip_unknown=False, **texts):
        for name, text in (CLEAN | texts).items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        corpus = CorpusFiles(*(tmp_path / name for name in CLEAN))
        validator = ListValidator(corpus, ADVICE, skip_unknown)
        validation = validator.check(frames, size, 100)
        validator.errors, validator.warnings = (
            [message.replace(f"{tmp_path}/", "") for message in messages]
            for messages in (validation.errors, validation.notices)
        )
        return validator

    return run


def words(found):
    return [utterance.words for utterance in found.tidy]


def n_frame(found):
    return sum(found.n_frames.values())


@pytest.mark.parametrize(
    "texts",
    [
        {},
        {name: "\ufeff" + text for name, text in CLEAN.items()},
        {name: text.replace("\n", "\r\n").replace(" ", "\t") for name, text in CLEAN.items()},
        {name: text.rstrip() for name, text in CLEAN.items()},
        {name: text.replace("\n", "\n\n") for name, text in CLEAN.items()},
        {"transcription": "<s> NO GO </s> (u2)\n<s> GO </s> (u1)\n"},
        {"transcription": "<s>GO</s> (u1)\n<s> NO\u00a0GO </s> (u2)\n"},
        {"dictionary": ";;; note\nGO G OW # note\nNO N OW\nGO G OW\n"},
        {"phones": "G\nN\nOW\nG\nSIL\n"},
    ],
    ids=["clean", "bom", "crlf", "no-end", "blanks", "order", "glued", "notes", "phone-twice"],
)
def test_files_as_people_save_them_are_clean(check, texts):
    found = check(**texts)
    assert (found.errors, found.warnings, words(found)) == ([], [], WORDS)
    assert (n_frame(found), found.result.phone_counts["OW"], found.tidy != found.listed) == (
        200,
        3,
        False,
    )


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"transcription": "<s> GO </s> (u1)\n"}, "fileids:2: u2 has no text"),
        ({"transcription": "<s> GO </s> (u1)\n<s> GO </s> (u3)\n"}, "transcription:2: the id"),
        ({"transcription": "GO\nNO\n"}, "transcription:1: has no id; a line should read: <s>"),
        ({"transcription": "GO (u1)\n(u2)\n"}, "transcription:2: (u2) has no words"),
        ({"transcription": "GO (u1)\n10 (u2)\n"}, "transcription:2: 10 is not in the dictionary"),
        ({"transcription": CLEAN["transcription"].encode("utf-16")}, "UTF-16"),
        ({"fileids": "\n"}, "the file list is empty"),
        ({"dictionary": "GO G OW1\nNO N OW\n"}, "dictionary:1: GO uses the phone OW1"),
        ({"dictionary": "GO\nNO N OW\n"}, "dictionary:1: GO has no phones"),
        ({"dictionary": "GO G OW\nNO N OW\nGO G\n"}, "dictionary:1; write an alternative as GO(2)"),
        ({"dictionary": "GO(2) G OW\nNO N OW\n"}, "dictionary:1: GO(2) is here, but its base"),
        ({"dictionary": "Go G OW\ngo G\nNO N OW\n"}, "could be Go or go"),
        ({"fillers": "<s> SIL\n", "transcription": "GO (u1)\nGO (u2)"}, "needs the line </s> SIL"),
    ],
)
def test_each_fault_is_one_error_with_its_place(check, texts, message):
    (error,) = check(**texts).errors
    assert message in error


def test_silence_must_be_in_capitals(check):
    assert "SIL, not sil" in check(phones="G\nN\nOW\nsil\n").errors[0]


def test_all_faults_are_reported_at_once(check):
    def frames(entry):
        raise FileNotFoundError(2, "No such file", f"{entry.name}.mfc")

    found = check(
        frames=frames,
        fileids="u1\nu2\nu3\n",
        transcription="<s> GO STOP </s> (u1)\n<s> NO </s> (u2)\n",
        dictionary="GO G OW1\nNO N OW\nNO N\nBARE\nBARER\n",
    )
    places = [text.split(": ")[0] for text in found.errors]
    expected = "dictionary:4 dictionary:3 fileids:3 fileids:1 dictionary:1 transcription:1"
    assert places == expected.split()
    assert "(and 2 more like it: line 2, 3)" in found.errors[3]


def test_an_unknown_word_is_reported_once_with_its_count(check):
    found = check(transcription="GO (u1)\n" + "STOP " * 500 + "(u2)\n")
    assert found.errors == [
        "transcription:2: STOP is not in the dictionary; uses: 500; add each to the dictionary"
    ]
    assert [(word.word, word.count, word.line) for word in found.unknown] == [("STOP", 500, 2)]


def test_unknown_words_can_be_skipped_while_something_is_left(check):
    found = check(transcription="<s> GO </s> (u1)\nSTOP (u2)\n", skip_unknown=True)
    assert (found.errors, words(found), found.tidy != found.listed) == ([], WORDS[:1], True)
    assert "1 of 2 utterances are skipped" in found.warnings[1]
    assert check(transcription="STOP (u1)\nSTOP (u2)\n", skip_unknown=True).errors


def test_markers_are_added_and_spellings_matched_with_one_notice_each(check):
    found = check(transcription="go (u1)\n<s> No, GO . (u2)\n")
    assert (found.errors, words(found), found.tidy != found.listed) == ([], WORDS, True)
    markers, spellings = found.warnings
    assert "added" in markers and "go as GO" in spellings


def test_composed_and_decomposed_accents_match(check):
    decomposed = unicodedata.normalize("NFD", "GÖ")
    text = CLEAN["transcription"].replace("GO", "GÖ")
    found = check(transcription=text, dictionary=f"{decomposed} G OW\nNO N OW\n")
    assert (found.errors, words(found)[0][1]) == ([], decomposed)


def test_a_repeated_id_is_kept_with_a_warning(check, caplog):
    found = check(fileids="u1\nu1\n", transcription="<s> GO </s> (u1)\n" * 2)
    assert (found.errors, len(found.tidy)) == ([], 2)
    assert "lines 1 and 2" in caplog.text


def test_unspoken_phones_and_unused_bad_words_only_warn(check):
    text = CLEAN["dictionary"] + "ZOO Z OW\nBAD Q\n"
    found = check(dictionary=text, phones=CLEAN["phones"] + "Z\nX\n")
    bad_word, unspoken = found.warnings
    assert not found.errors and "BAD uses the phone Q" in bad_word
    assert unspoken.endswith("Z, X; this affects ZOO")


def test_lower_case_filler_phones_are_accepted(check):
    found = check(fillers=CLEAN["fillers"] + "[noise] +nsn+\n", phones=CLEAN["phones"] + "+nsn+\n")
    assert not found.errors


def test_phones_that_differ_in_case_need_a_file_system_that_can_tell(check, tmp_path):
    phones = CLEAN["phones"] + "g\n"
    if not (tmp_path / "PHONES").exists() and not check(phones=phones).errors:
        (tmp_path / "PHONES").symlink_to("phones")  # as a file system that ignores case would
    assert "G and g would collide" in check(phones=phones).errors[0]


def test_the_decoders_limits_are_checked(check):
    phones = CLEAN["phones"] + "".join(f"P{n}\n" for n in range(296))
    errors = check(ModelSize(6, 70000, 8), phones=phones).errors
    assert [error.split("at most ")[1].split(";")[0] for error in errors] == ["255", "5", "32,766"]


def test_too_little_speech_is_a_warning_with_advice(check):
    found = check(ModelSize(3, 2000, 32), frames=lambda entry: 30000)
    short, thin = found.warnings
    assert not found.errors and "10.0 minutes" in short
    assert "only 0.9 frames for each; add speech, or lower the number of Gaussians to 1" in thin
    assert not check(ModelSize(3, 200, 8), frames=lambda entry: 100000).warnings


def test_frame_ranges_count_and_empty_recordings_are_named(check):
    found = check(fileids="a/u1 10 29 u1\na/u2\n", frames=lambda entry: 100 * (entry.id == "u1"))
    assert n_frame(found) == 20
    assert found.warnings == ["fileids:2: u2 has no frames, and is skipped"]


def test_different_causes_are_not_merged(check):
    def frames(entry):
        cause = "is cut off: it has 7 bytes" if entry.id < "c" else "has a NaN in frame 3"
        kind = Kind.CUT_OFF if entry.id < "c" else Kind.UNUSABLE_FILE
        raise InputError(cause, Path(f"feat/{entry.id}.mfc"), kind=kind)

    text = "".join(f"<s> GO </s> ({name})\n" for name in "abcde")
    cut, nan = check(frames=frames, fileids="a\nb\nc\nd\ne\n", transcription=text).errors
    assert "NaN" in nan and "2 more like it" in nan and "cut off" in cut and "1 more like it" in cut


def test_many_unknown_words_make_one_error(check):
    text = "GO (u1)\n" + " ".join(f"W{n}" for n in range(30)) + " W7 (u2)\n"
    (error,) = check(transcription=text).errors
    assert "W7 is not in the dictionary; uses: 2; 30 words in all" in error


@pytest.mark.parametrize(("skips", "n_needed"), [(False, 20), (True, 12)])
def test_one_recording_must_be_long_enough_for_its_text(check, skips, n_needed):
    size = ModelSize(5, 0, 1, skips=skips)
    assert not check(size, frames=lambda entry: n_needed).errors
    (error,) = check(size, frames=lambda entry: n_needed - 1).errors
    assert "each of the 2 recordings is too short" in error


def test_too_many_triphones_matter_only_if_they_are_trained(check):
    texts = {
        "phones": CLEAN["phones"] + "".join(f"P{n}\n" for n in range(160)),
        "dictionary": CLEAN["dictionary"] + "".join(f"W{n} P{n}\n" for n in range(160)),
    }
    assert "triphones" in check(ModelSize(3, 200, 1), **texts).errors[0]
    assert not check(ModelSize(3, 0, 1), **texts).errors

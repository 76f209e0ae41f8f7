"""What counts as speech in subtitles."""

import chapters
import pytest

from pstrain.corpus.layouts import annotated


def spoken(tmp_path, texts, spans=None):
    spans = spans or [(2 * n, 2 * n + 2) for n in range(len(texts))]
    chapters.subtitles(tmp_path / "a.srt", spans, texts)
    return annotated.spoken_lines(tmp_path / "a.srt")


@pytest.mark.parametrize(
    ("shown", "said"),
    [
        ("NARRATOR: Long ago", "Long ago"),
        ("- MAN #2 (V.O.): Stop!\n- DR. McCOY:\nWhy?", "Stop! Why?"),
        (">> Mary Lee: Hello.\n>> Hi.", "Hello. Hi."),
        ("[Mary]: Hello [door\nslams] there", "Hello there"),
        ("(sighs) JOHN: Well (clears throat) no.\n(a door slams loudly)", "Well no."),
        ("\u266a la la \u266a *coughs*", "la la"),
        ("\u0418\u0412\u0410\u041d: \u0434\u0430", "\u0434\u0430"),
        ("Listen: it is -5 at 9:00", "Listen: it is -5 at 9:00"),
        ("AT 9:00 WE LEFT", "AT 9:00 WE LEFT"),
        ("He was (as we all know) late", "He was (as we all know) late"),
    ],
)
def test_labels_and_sounds_are_not_speech(tmp_path, shown, said):
    assert spoken(tmp_path, [shown, "[music]", "\u266a \u266a", "Yes."]) == [said, "Yes."]


def test_a_name_in_small_letters_is_a_label_if_it_recurs(tmp_path):
    texts = ["Ann Lee: one", "two", "Ann Lee: three", "Note: four", "five", "six", "seven"]
    assert spoken(tmp_path, texts)[:4] == ["one", "two", "three", "Note: four"]


def test_only_rolling_captions_lose_their_repeated_lines(tmp_path):
    assert spoken(tmp_path, ["go", "go\nnow", "now"]) == ["go", "go now", "now"]
    rolling = ["a", "a\nb", "a\nb\nc", "b\nc\nd", "c\nd\ne"]
    assert spoken(tmp_path, rolling) == list("abcde")


def test_a_copy_in_another_layer_is_spoken_once(tmp_path):
    assert spoken(tmp_path, ["<b>go</b>", "go", "go"], [(1, 2), (1, 2), (3, 4)]) == ["go", "go"]


def test_a_numbered_speaker_is_a_label_even_once(tmp_path):
    assert spoken(tmp_path, ["one", "Speaker 2: two", "three"]) == ["one", "two", "three"]


def test_account_names_are_labels_where_every_cue_has_one(tmp_path):
    texts = ["Ann Lee (she/her): one", "bo.ek: two", "Ann Lee (she/her): three", "bo.ek: four"]
    assert spoken(tmp_path, texts) == ["one", "two", "three", "four"]
    speech = ["he said: go", "and", "he said: stay", "so we stayed"]
    assert spoken(tmp_path, speech) == speech

import json
import logging
import tempfile
import unicodedata
from pathlib import Path

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pstrain
from pstrain.commands.main import main

REFERENCE = "<s> ONE TWO(2) ++UM++ THREE </s> (a1)\n<s> FOUR FIVE </s> (a2)\n<s> SIX </s> (a3)\n"


@pytest.fixture
def score(tmp_path):
    def of(hypotheses, reference=REFERENCE, **options):
        (tmp_path / "ref").write_text(reference)
        (tmp_path / "hyp").write_text(hypotheses)
        return pstrain.score(tmp_path / "ref", tmp_path / "hyp", **options)

    return of


@pytest.mark.parametrize(
    "hypotheses",
    [
        "one too three (a1 -3104)\n(a2 0)\nsix [NOISE] six (a3 -17)\n",
        "six six (ann/a3 -17)\r\n\r\nONE TOO THREE (ann/a1 -3104)\r\n",
        "\ufeffa1 One too, three.\na2\na3 six six",
        "one too three\n\nsix six\n",
    ],
)
def test_every_form_gives_the_same_errors(score, hypotheses):
    result = score(hypotheses)
    assert (result.words.errors, result.words.total, result.sentences.errors) == (4, 6, 3)
    assert result.alignments[0].errors == [("TWO", "TOO")]


def test_first_words_are_taken_for_ids_only_if_they_look_like_them(score):
    assert score("yes sir\nno sir\n", "yes sir\nno madam\n").words.total == 4
    assert score("u2 no sir\nu1 yes sir\n", "u1 yes sir\nu2 no madam\n").words.errors == 1


def test_files_in_different_encodings_are_not_compared_silently(tmp_path, caplog):
    text = "u1 yes\nu2 don\u2019t go to the caf\u00e9\n"
    legacy, modern, plain = (tmp_path / name for name in ("legacy", "modern", "plain"))
    legacy.write_text(text, "cp1252")
    modern.write_text(text, "utf-8")
    plain.write_text("u1 yes\nu2 don't go to the cafe\n")
    for paths in ((legacy, modern), (modern, legacy)):
        with pytest.raises(pstrain.InputError, match="legacy:2: is not UTF-8"):
            pstrain.score(*paths)
    assert pstrain.score(legacy, legacy).words.errors == 0
    assert "UTF-8" not in caplog.text
    assert pstrain.score(legacy, plain).words.total == 6
    assert "legacy:2: is not UTF-8" in caplog.text


def test_characters_and_case(score):
    assert score("ab D (u)\n", "ab c d (u)\n", characters=True).words.errors == 1
    assert score("ab D (u)\n", "ab c d (u)\n", characters=True, cased=True).words.errors == 2


@pytest.mark.parametrize(
    ("hypotheses", "cause"),
    [
        ("one (b1)\n", "has none of the ids"),
        ("one (a1)\ntwo (a1)\n", "hyp:2: a1 is also on line 1"),
        ("one (a1)\ntwo\n", "hyp:2: has no id"),
        ("one\ntwo\n", "has 2 lines for the 3"),
    ],
)
def test_files_that_cannot_be_paired_are_refused(score, hypotheses, cause):
    with pytest.raises(pstrain.InputError, match=cause):
        score(hypotheses)


def test_the_command_prints_alignments_totals_and_an_interval(score, tmp_path, capsys):
    score("one too three (a1 -3)\nfour five (a2 -5)\n")
    paths = [str(tmp_path / name) for name in ("ref", "hyp")]
    assert main(["score", *paths]) == 0
    out, err = capsys.readouterr()
    assert "REF: ONE TWO THREE\nHYP: one too three\n         ^^^\n" in out
    assert "TOTAL Words: 6 Correct: 4 Errors: 2" in out
    assert "Word error rate: 33.3% (2/6; 95% interval" in out and "no hypothesis (1): a3" in err
    assert main(["score", *paths, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["words"]["errors"] == 2


@pytest.mark.parametrize(
    ("said", "heard", "errors", "total"),
    [
        ("alice go on\nbob turn\ncarol stop", "carol stop\nalice go on\nbob turn", 0, 4),
        ("alice go\nbob turn\ncarol stop", "alice x\nbob y\ncarol z", 3, 3),
        ("alice go\nbob turn\ncarol stop", "alice go\nbob\ndave wait", 2, 3),
        ("first go\nsecond turn", "second turn\nfirst go", 0, 2),
        ("1 go\n2 turn", "1 go\n2 burn", 1, 2),
        ("u1 go on", "u1 go off", 1, 2),
        ("u1 go (laughs)\nu2 turn (coughs)", "u2 turn (coughs)\nu1 go (laughs)", 0, 4),
        ("go on (alice)\nturn (bob)", "bob turn\nalice go on", 0, 3),
        ("go (u1)\nturn (u2)\nstop (u3)", "u3 stop", 2, 3),
        ("go (U1)\nturn (U2)", "wav/u2.wav turn\nwav/u1.wav go", 0, 2),
        ("go (ann/1)\nturn (bob/1)", "wav/bob/1 turn\nwav/ann/1 go", 0, 2),
        ("caf\u00e9_1 go\ncaf\u00e9_2 turn", "cafe\u0301_2 turn\ncafe\u0301_1 go", 0, 2),
        ("# a note\nu1 go\nu2 turn\nu1 go", "u1 go\nu2 turn", 0, 2),
        # Prose keeps its first words.
        ("go forward\nturn left\nstop now", "go forward\nturn right\nstop now", 1, 6),
        ("Gregson was here.\nPhilip left.", "Gregson was here.\nPhilip left.", 0, 5),
        ("dobry den\nahoj svete\nmam hlad", "dobry den\nahoj svete\ndam hlad", 1, 6),
        ("Gregson was here", "Gregson was near", 1, 3),
        ("kitchen\nhall", "kitchen\nhall", 0, 2),
        ("One line.\nAnother line.", "one line another lime", 1, 4),
    ],
)
def test_ids_are_never_words_and_words_are_never_ids(score, said, heard, errors, total):
    result = score(heard, said)
    assert (result.words.errors, result.words.total) == (errors, total)


def test_a_doubtful_reading_is_named_and_can_be_overruled(score, caplog):
    caplog.set_level(logging.INFO, "pstrain")
    text = "bonjour madame\nmerci monsieur\n"
    assert score(text, text).words.total == 2
    assert "is read as lines of 'id words'; if bonjour, merci are words" in caplog.text
    assert score(text, text, ids="none").words.total == 4
    text = "one madam\ntwo sir\n"
    assert score(text, text).words.total == 4 and "paired in order" in caplog.text
    assert score(text, text, ids="first").words.total == 2


def test_missing_extra_and_repeated_ids_are_named(score, caplog):
    result = score("u1 go\nu1 go\nu9 what\nu3 stop\n", "u1 go\nu2 turn left\nu3 stop\n")
    assert (result.words.errors, result.words.total) == (2, 4)
    for part in "no reference (1): u9", "no hypothesis (1): u2", "count once: u1":
        assert part in caplog.text
    with pytest.raises(pstrain.InputError, match="hyp:3: bob is also on line 1"):
        score("bob turn\nalice go\nbob burn\n", "alice go\nbob turn\n")


@pytest.mark.parametrize("heard", ["hello there you\n", "hello hello there you\n"])
def test_subtitles_are_the_reference_of_one_recording(tmp_path, heard):
    cues = "1\n00:00:01,000 --> 00:00:02,000\nHello\n\n2\n00:00:03,000 --> 00:00:04,000\nthere.\n"
    (tmp_path / "hello.srt").write_text(cues)
    (tmp_path / "hyp").write_text(heard)
    words = pstrain.score(tmp_path / "hello.srt", tmp_path / "hyp").words
    assert (words.errors, words.total) == (1, 2)


def test_a_table_of_segments_is_compared_with_a_folder_of_transcripts(tmp_path):
    rows = "path,start,end,text\na.wav,5,6,left\nb.wav,0,1,stop\na.wav,1,2,turn\n"
    (tmp_path / "ref.csv").write_text(rows)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.txt").write_text("turn left\n")
    (tmp_path / "out/b.txt").write_text("\n")
    words = pstrain.score(tmp_path / "ref.csv", tmp_path / "out").words
    assert (words.errors, words.total) == (1, 3)


@pytest.mark.parametrize("options", [{}, {"cased": True}, {"characters": True}])
def test_other_spellings_of_the_same_letters_are_no_errors(score, options):
    said = "it's co-op ab \u0130zmir \u0390 (u1)\n"
    heard = "it\u2019s co\u2011op \uff41\u200d\uff42 I\u0307zmir \u03b9\u0308\u0301 (u1)\n"
    assert score(heard, said, **options).words.errors == 0


WORDS = st.lists(st.sampled_from(["go", "left", "u1", "caf\u00e9", "\ud55c", "bob"]), max_size=4)
NAMES = st.sampled_from(["u1", "u2", "u3", "007", "ann_1", "alice", "carol", "intro", "zo\u00eb"])
LINES = ["{0} {1}", "{0}\t{1}", "<s> {1} </s> ({0})", "{1} ({0} -12)", '( {0} "{1}" )']
CORPORA = st.dictionaries(NAMES, st.tuples(WORDS.filter(bool), WORDS), min_size=2)


def scored(references, hypotheses):
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in ("ref", references), ("hyp", hypotheses):
            Path(folder, name).write_text("".join(f"{line}\n" for line in lines))
        return pstrain.score(Path(folder, "ref"), Path(folder, "hyp"))


@given(CORPORA, st.sampled_from(LINES), st.sampled_from(LINES), st.randoms())
def test_order_form_and_normalisation_do_not_change_the_result(
    corpus, our_form, their_form, random
):
    texts = {name: [" ".join(words) for words in pair] for name, pair in corpus.items()}
    plain = [[f"<s> {pair[n]} </s> ({name})" for name, pair in texts.items()] for n in (0, 1)]
    references = [our_form.format(name, said) for name, (said, _) in texts.items()]
    hypotheses = [their_form.format(name, heard) for name, (_, heard) in texts.items()]
    hypotheses = [unicodedata.normalize("NFD", line) for line in hypotheses]
    random.shuffle(references)
    random.shuffle(hypotheses)
    result = scored(references, hypotheses)
    assert result.words == scored(*plain).words
    assert result.words.total == sum(len(said) for said, _ in corpus.values())
    assert result.words.rate == pytest.approx(
        jiwer.wer(*map(list, zip(*texts.values(), strict=True)))
    )


@given(st.lists(WORDS, min_size=2, max_size=8), st.data())
def test_a_missing_hypothesis_costs_its_words_and_an_extra_one_nothing(texts, data):
    lines = [f"utt_{number} {' '.join(words)} end" for number, words in enumerate(texts)]
    kept = data.draw(st.sets(st.integers(0, len(lines) - 1), min_size=1))
    result = scored(lines, [*(lines[number] for number in kept), "utt_99 more words"])
    assert result.words.errors == sum(len(x) + 1 for n, x in enumerate(texts) if n not in kept)


def test_ctm_is_scored_against_stm_by_recording_and_time(tmp_path):
    stm, ctm = tmp_path / "ref.stm", tmp_path / "hyp.ctm"
    stm.write_text(
        ";; a comment\ntalk A ann 10 12 <o,f0,female> good night\ntalk A bob 2 3 hello\n"
        "talk A gap 3 10 IGNORE_TIME_SEGMENT_IN_SCORING\nnews A ann 0 1 rain\n"
    )
    ctm.write_text(
        "news 1 0.1 0.5 rain 0.9\ntalk 1 10.1 0.4 good\ntalk 1 11 0.4 light\ntalk 1 2.1 0.4 hello\n"
    )
    result = pstrain.score(stm, ctm)
    assert (result.words.errors, result.words.total) == (1, 4)
    built = pstrain.lm(ctm, dictionary="letters", output=tmp_path / "a.lm")
    assert (built.n_sentence, built.n_word) == (2, 4)
    ctm.write_text("news 1 0.1 0.5 rain\ntalk good night to you\n")
    with pytest.raises(pstrain.InputError, match=r"hyp\.ctm:2: expected the fields"):
        pstrain.score(stm, ctm)


def test_a_manifests_predictions_are_scored_and_not_its_references(score):
    row = {"audio_filepath": "u1.wav", "text": "one two", "pred_text": "one too"}
    assert score(json.dumps(row), json.dumps(row)).alignments[0].errors == [("TWO", "TOO")]


def test_text_without_spaces_gets_advice_to_count_characters(score, caplog):
    spaced, unspaced = "u1 今天 天气 很好\n", "u1 今天天气很好\n"
    score(spaced, spaced)
    score(spaced, unspaced, characters=True)
    assert "--characters" not in caplog.text
    score(spaced, unspaced)
    assert "--characters" in caplog.text

import numpy as np
import pytest
import sounds

import pstrain
from pstrain.corpus import file_lists
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError


@pytest.fixture
def corpus(tmp_path):
    lines = []
    for speaker in "ann", "bob", "cy", "di":
        (tmp_path / "wav" / speaker).mkdir(parents=True)
        for take in range(2):
            sounds.save(tmp_path / f"wav/{speaker}/{speaker}{take}.wav")
            lines.append(f"{speaker}{take} {'Zork!' if len(lines) == 2 else 'Well-known.'}\n")
    sounds.save(tmp_path / "wav/spare.wav")
    (tmp_path / "text.txt").write_text("".join(lines))
    (tmp_path / "words").write_text("well W EH L\nknown N OW N\nzoo Z UW\n")
    return Corpus.read(audio=str(tmp_path / "wav"), transcription=tmp_path / "text.txt")


def test_a_corpus_is_a_sequence(corpus, tmp_path):
    assert repr(corpus) == "<Corpus: 8 utterances, 4 speakers>"
    assert corpus[2] is corpus["bob0"] and corpus[-1].id == "di1"
    assert "bob0" in corpus and corpus[0] in corpus and "eve0" not in corpus
    assert corpus[:4].speakers == ["ann", "bob"]
    assert corpus.untranscribed == [tmp_path / "wav/spare.wav"]


def test_validation_gives_the_words_and_phones_and_writes_nothing(corpus, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    validation = corpus.validate(tmp_path / "words")
    assert (validation.errors, validation.n_skipped, validation.n_speaker) == ([], 1, 4)
    assert (validation.unknown_words, validation.untrained_words) == ({"Zork": 1}, ["zoo"])
    assert validation.phone_counts["N"] == 14
    assert validation.hours * 3600 == pytest.approx(sum(u.duration() for u in corpus))
    assert "text.txt:3" in str(validation) and "spare.wav" in str(validation)
    assert sorted(tmp_path.rglob("*")) == before


def test_validation_names_each_kind_of_fault(corpus, tmp_path):
    corpus[0].audio.write_bytes(b"")
    others = Utterance("gone", tmp_path / "gone.wav", "well"), Utterance("mute", None, "well")
    errors = Corpus([*corpus, *others]).validate(tmp_path / "words", sample_rate=22050).errors
    causes = "no audio for mute", "ann0.wav: the file is empty", "below the 22050", "No such file"
    assert len(errors) == 4 and all(map(str.__contains__, errors, causes))
    assert "none is left" in corpus[2:3].validate(tmp_path / "words").errors[0]


def test_the_lists_of_a_split_start_from_one_folder_and_read_back(corpus, tmp_path):
    train, test = corpus.split(0.25, seed=1)
    assert len(test.speakers) == 1 and set(test.speakers).isdisjoint(train.speakers)
    paths = tmp_path / "test.fileids", tmp_path / "test.transcription"
    test.write_lists(*paths)
    listed = file_lists.read(*paths)
    assert [line.entry.name for line in listed] == [f"{u.speaker}/{u.id}" for u in test]
    assert [line.words for line in listed] == [("<s>", u.text, "</s>") for u in test]


def test_spans_are_written_as_frames(tmp_path):
    audio = str(sounds.save(tmp_path / "long.wav"))
    made = Corpus([Utterance("a", audio, "go", span=(0.1, 0.3)), Utterance("b", audio, "go")])
    made.write_lists(tmp_path / "x.fileids", tmp_path / "x.transcription")
    assert (tmp_path / "x.fileids").read_text() == "long 10 29 a\nlong 0 -1 b\n"
    again = Corpus.read(tmp_path, tmp_path / "x.transcription")
    np.testing.assert_array_equal(again["a"].samples(16000), made["a"].samples(16000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c, t: Corpus.read(t / "none"), "none: No such file"),
        (lambda c, t: Corpus.read(np.zeros(3)), "takes text or a path"),
        (lambda c, t: Corpus(t), "use Corpus.read"),
        (lambda c, t: Corpus([c[0], c[0]]), "are not: ann0"),
        (lambda c, t: c.split(float("nan")), "from 0 to below 1"),
        (lambda c, t: c.split(0.1, "x"), "whole number"),
        (lambda c, t: c.validate(t / "none"), "No such file"),
        (lambda c, t: c.validate(t / "words", sample_rate=0), "positive number"),
        (lambda c, t: c.write_lists(t / "a", t / "b", t / "wav/ann"), "is outside"),
        (lambda c, t: c.write_lists(t / "a", t / "none/b"), "No such file"),
        (lambda c, t: c[0].samples(-1), "positive number"),
        (lambda c, t: pstrain.mix(t / "none.yaml"), "No such file"),
        (lambda c, t: pstrain.mix(t / "none.yaml", jobs=0), "jobs takes"),
    ],
)
def test_a_bad_argument_is_an_input_error(corpus, tmp_path, call, message):
    with pytest.raises(InputError, match=message):
        call(corpus, tmp_path)
    assert not (tmp_path / "a").exists()

"""Which tiers of a TextGrid or an ELAN file are read."""

import logging

import chapters
import pytest
from annotation_files import Elan, short_textgrid

import pstrain
from pstrain import Corpus, InputError
from pstrain.corpus.layouts import annotated

SAID = [(0.5, 2, "the dog ran"), (3, 4, "it came back")]
OTHER = [(0.5, 2, "le chien courut"), (3, 4, "il revint")]
REPLY = [(1.8, 2.9, "did it")]
WORDS = [(0.5, 1, "the"), (1, 1.5, "dog"), (1.5, 2, "ran"), (2, 3, "sil"), (3, 4, "it")]
PHONES = [(n / 10, (n + 1) / 10, "AH0") for n in range(5, 20)]
NUMBERS = [(0.5, 2, "120-260"), (3, 4, "story_002")]


@pytest.fixture
def folder(tmp_path):
    for name in "a", "b":
        chapters.record(tmp_path / f"in/{name}.wav", [chapters.quiet(5)])
    return tmp_path / "in"


def heard(corpus):
    return [(each.speaker, each.text) for each in corpus.as_read()]


def said_by(speaker, intervals=SAID):
    return [(speaker, text) for *_, text in intervals]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ({"Zoe": SAID, "MB": REPLY}, said_by("Zoe") + said_by("MB", REPLY)),
        ({"French": OTHER, "Orthography": SAID}, said_by(None)),
        ({"Ann": SAID, "FreeTranslation": OTHER, "notes": REPLY}, said_by("Ann")),
        ({"x": NUMBERS, "y": PHONES, "z": WORDS, "Ann": SAID, "empty": []}, said_by("Ann")),
        ({"Ann - words": OTHER, "Ann": SAID}, said_by("Ann")),
        ({"ipa": OTHER, "words": WORDS}, [(None, "the dog ran"), (None, "it")]),
        (
            {"speaker 1": SAID, "speaker 2": OTHER},
            said_by("speaker 1") + said_by("speaker 2", OTHER),
        ),
        ({"digits": [(1, 2, "7")]}, [("digits", "7")]),
        ([("Ann", SAID), ("Ann", REPLY)], said_by("Ann") + said_by("Ann_2", REPLY)),
    ],
)
def test_the_transcription_is_found_and_named(folder, caplog, tiers, expected):
    short_textgrid(folder / "a.TextGrid", tiers)
    with caplog.at_level(logging.INFO, "pstrain"):
        assert heard(Corpus.read(folder)) == expected
    assert caplog.text.count("is read from the tier") == 1


@pytest.mark.parametrize(
    "tiers",
    [
        {"English": SAID, "French": OTHER},
        {"text-en": SAID, "text-fr": OTHER},
        {"words": WORDS, "Focus": OTHER},
        {"transcription": SAID, "Room": REPLY},
        {"French": OTHER, "transcription": []},
        {"Mary": SAID, "Interviewer": [(1, 1.3, "mhm")]},
        {"Mary": SAID, "Bo speech": [(1, 1.3, "mhm")]},
        {"translation": OTHER, "ref": NUMBERS},
    ],
)
def test_an_unclear_choice_lists_the_tiers(folder, tiers):
    short_textgrid(folder / "a.TextGrid", tiers)
    with pytest.raises(InputError, match="--tier.*" + ".*".join(filter(tiers.get, tiers))):
        Corpus.read(folder)
    assert Corpus.read(folder, tier=next(iter(tiers)))


def interlinear(path, names, participants):
    """Write a tier of references for each speaker, with a transcription and a translation."""
    document = Elan()
    for (speaker, participant), said in zip(participants.items(), (SAID, REPLY), strict=False):
        top, text, translation = (name.format(speaker) for name in names)
        document.tier(top, participant=participant)
        parents = [document.timed(int(1000 * a), int(1000 * b), f"s.{a}") for a, b, _ in said]
        for name, intervals in (translation, OTHER), (text, said):
            document.tier(name, top)
            for parent, (*_, label) in zip(parents, intervals, strict=False):
                document.child(parent, label)
    return document.save(path)


@pytest.mark.parametrize(
    "names",
    [
        ("ref@{}", "tx@{}", "ft@{}"),
        ("{}_phrase-segnum-en", "{}_phrase-txt-qaa", "{}_phrase-gls-en"),
        ("{}", "{} Transcription", "{} English"),
    ],
)
def test_a_dependent_tier_is_found_for_each_participant(folder, names):
    path = interlinear(folder / "a.eaf", names, {"Z": "Zoe", "A": "Adam"})
    assert heard(Corpus.read(folder)) == said_by("Zoe") + said_by("Adam", REPLY)
    assert annotated.spoken_lines(path) == ["the dog ran", "did it", "it came back"]


def test_one_name_chooses_the_tier_of_each_speaker(folder):
    interlinear(folder / "a.eaf", ("ref@{}", "tx@{}", "ft@{}"), {"Zoe": "***", "Adam": None})
    assert heard(Corpus.read(folder, tier="FT")) == said_by("Zoe", OTHER) + said_by(
        "Adam", OTHER[:1]
    )


def test_each_named_tier_must_be_in_some_file(folder, caplog):
    short_textgrid(folder / "a.TextGrid", {"Ann": SAID, "French": OTHER})
    short_textgrid(folder / "b.TextGrid", {"Bo": REPLY})
    assert Corpus.read(folder, tier=["Ann", "Bo"]).speakers == ["Ann", "Bo"]
    assert Corpus.read(folder, tier="Ann").untranscribed == [folder / "b.wav"]
    assert "no text on 'Ann'" in caplog.text
    for names in ["Anne"], ["Ann", "Anne"]:
        with pytest.raises(InputError, match=r"named 'Anne'; .* are 'Ann', 'French', 'Bo'"):
            Corpus.read(folder, tier=names)


def test_a_named_tier_comes_before_plain_text_and_is_never_ignored(folder):
    (folder / "a.txt").write_text("plain")
    for audio in folder, folder / "a.wav":
        with pytest.raises(InputError, match="has no tiers for --tier"):
            Corpus.read(audio, tier="Ann")
    short_textgrid(folder / "a.TextGrid", {"Ann": SAID})
    for audio in folder, folder / "a.wav":
        assert heard(Corpus.read(audio, tier="Ann")) == said_by("Ann")


@pytest.mark.parametrize(("start", "end", "span"), [(10, 15, (1, 2)), (-1, 5, (0, 1))])
def test_times_count_from_the_start_of_the_recording(folder, start, end, span):
    intervals = [(start + 1 - 0.5 * (start < 0), start + 2, "one two")]
    short_textgrid(folder / "a.TextGrid", {"Ann": intervals}, start, end)
    assert Corpus.read(folder)[0].span == span


def test_a_project_remembers_its_tier_until_its_text_has_none(folder, tmp_path):
    short_textgrid(folder / "a.TextGrid", {"English": SAID, "French": OTHER})
    project = tmp_path / "project"

    def text_after(**sources):
        pstrain.setup(project, **sources)
        return (project / "etc/all.transcription").read_text()

    assert "chien" in text_after(audio=folder, tier="French", dictionary="letters")
    assert "chien" in text_after()
    assert "chien" not in text_after(tier="English")
    (tmp_path / "list.txt").write_text("b listed words")
    with pytest.raises(InputError, match="has no tiers"):
        text_after(transcription=tmp_path / "list.txt", tier="English")
    assert "listed" in text_after(transcription=tmp_path / "list.txt")
    assert "listed" in text_after()


@pytest.mark.parametrize(
    ("empty", "parent"), [("tx@Ann", "tx@Ann"), ("Ann", "Ann"), ("tx@Ann", "ref@Ann")]
)
def test_a_translation_is_not_read_in_place_of_an_empty_transcription(folder, empty, parent):
    document = Elan()
    document.tier(parent, participant="Ann")
    stretch = document.timed(500, 2000, "" if parent == empty else "story_001")
    if parent != empty:
        document.tier(empty, parent)
    document.tier("French@Ann", parent)
    document.child(stretch, "le chien courut")
    document.save(folder / "a.eaf")
    with pytest.raises(InputError, match=rf"does not show which tier.*'{empty}' \(no text\)"):
        Corpus.read(folder)
    assert heard(Corpus.read(folder, tier="French")) == [("Ann", "le chien courut")]

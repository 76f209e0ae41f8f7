"""Results go back into Praat, ELAN and spreadsheets, with all that the user had there."""

import csv
import subprocess
from xml.etree import ElementTree

import chapters
import pytest
from annotation_files import Elan, short_textgrid
from chapters import words_of

import pstrain
from pstrain.formats.annotations import elan

OURS = ["words", "phones", "tokens", "notes"]
LISTING = """
n_tier = Get number of tiers
for tier to n_tier
    name$ = Get tier name: tier
    has_intervals = Is interval tier: tier
    if has_intervals
        n = Get number of intervals: tier
    else
        n = Get number of points: tier
    endif
    for i to n
        if has_intervals
            time = Get end time of interval: tier, i
            label$ = Get label of interval: tier, i
        else
            time = Get time of point: tier, i
            label$ = Get label of point: tier, i
        endif
        appendInfoLine: tier, tab$, name$, tab$, has_intervals, tab$, time, tab$, label$
    endfor
endfor
"""


def praat(folder, script):
    (folder / "script.praat").write_text(script, "utf-8")
    command = ["praat", "--no-pref-files", "--utf8", "--run", folder / "script.praat"]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def as_praat_reads(path):
    """Each tier's name, with its kind, times and labels."""
    tiers = {}
    for line in praat(path.parent, f'Read from file: "{path.name}"{LISTING}').splitlines():
        number, name, *entry = line.split("\t")
        tiers.setdefault((number, name), []).append(entry)
    return [(name, entries) for (_, name), entries in tiers.items()]


@pytest.fixture
def said(demo_corpus):
    return chapters.sentences(demo_corpus)[:2]


@pytest.fixture
def spans(said, tmp_path):
    return chapters.record(tmp_path / "in/my talk.wav", [chapters.quiet(1), *said])[1:]


@pytest.fixture
def align(model, demo_corpus, tmp_path):
    usual = {"audio": tmp_path / "in", "dictionary": demo_corpus / "etc/demo.dic", "jobs": 1}
    return lambda output, **options: pstrain.align(
        model, **usual | options, output=tmp_path / output
    )


@pytest.fixture
def from_praat(said, spans, tmp_path):
    def save(encoding="UTF-8", note='say ""\u0294a""'):
        script = f"""
            Create TextGrid: 0, {spans[-1][1]}, "text bell notes notes", "bell"
            Insert boundary: 1, {spans[0][0]}
            Insert boundary: 1, {spans[1][0]}
            Set interval text: 1, 2, "{words_of(said[0])}"
            Set interval text: 1, 3, "{words_of(said[1])}"
            Insert point: 2, 1.23456789, "H*"
            Insert boundary: 3, 0.5
            Insert boundary: 3, 0.7
            Set interval text: 3, 1, "{note}"
            Text writing preferences: "{encoding}"
            Save as short text file: "my talk.TextGrid"
        """
        praat(tmp_path / "in", script)
        return tmp_path / "in/my talk.TextGrid"

    return save


@pytest.mark.parametrize("saving", [(), ("try ISO Latin-1, then UTF-16", "caf\u00e9")])
def test_praat_finds_our_tiers_and_all_of_its_own(from_praat, align, tmp_path, saving):
    before = as_praat_reads(from_praat(*saving))
    result = align("out")
    after = as_praat_reads(tmp_path / "out/my talk.TextGrid")
    assert [name for name, _ in after[:4]] == ["words", "phones", "tokens", "notes (pstrain)"]
    assert after[4:] == before
    phones = [(round(1000 * float(end)), label) for _, end, label in after[1][1] if label]
    assert phones == [
        (x.offset_ms + y.end_ms, y.phone) for x in result.utterances for y in x.phones
    ]
    align("again", transcription=tmp_path / "out", keep_times=True)
    assert as_praat_reads(tmp_path / "again/my talk.TextGrid") == after


def test_a_textgrid_becomes_an_elan_file(from_praat, align, tmp_path):
    from_praat()
    result = align("out", format="eaf")
    path = tmp_path / "out/my talk.eaf"
    tiers = {tier.name: tier.intervals for tier in elan.read(path)}
    assert list(tiers) == ["text", "bell", "notes", "notes_2", *OURS[:3], "notes (pstrain)"]
    assert tiers["bell"] == [(1.235, 1.275, "H*")] and tiers["notes"] == [(0, 0.5, 'say "\u0294a"')]
    assert len(tiers["phones"]) == sum(len(x.phones) for x in result.utterances)
    root = ElementTree.parse(path).getroot()
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL") == "../in/my talk.wav"
    tags = list(dict.fromkeys(child.tag for child in root))
    assert tags == ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE"]


@pytest.fixture
def from_elan(said, spans, tmp_path):
    document = Elan()
    document.media.append(
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my talk.wav" RELATIVE_MEDIA_URL="./my talk.wav"'
        ' MIME_TYPE="audio/x-wav" TIME_ORIGIN="500"/>'
    )
    document.link("file:///C:/film.mp4", mime="video/mp4")
    document.media.append('<PROPERTY NAME="lastUsedAnnotationId">5</PROPERTY>')
    document.tier("tx@Ann", participant="Ann")
    first, _ = (
        document.timed(round(1000 * start) - 500, round(1000 * end) - 500, words_of(sentence))
        for (start, end), sentence in zip(spans, said, strict=True)
    )
    document.tier("words", parent="tx@Ann", kind="parts")
    one = document.child(first, "one")
    document.child(first, "two", after=one)
    document.tier("gloss", parent="words", kind="parts")
    document.child(one, "<1> & 2")
    path = document.save(tmp_path / "in/my talk.eaf")
    rest = (
        '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default-lt" TIME_ALIGNABLE="true"/>'
        '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="parts" CONSTRAINTS="Symbolic_Subdivision"/>'
        '<CONSTRAINT STEREOTYPE="Symbolic_Subdivision"/><CONTROLLED_VOCABULARY CV_ID="tags"/>'
    )
    path.write_text(path.read_text().replace("</ANNOTATION_DOC", f"{rest}</ANNOTATION_DOC"))
    return path


def test_an_elan_file_keeps_all_that_it_had(from_elan, align, tmp_path, caplog):
    def elements(root):
        return {(x.tag, str(x.attrib), (x.text or "").strip()) for x in root.iter()}

    result = align("out", format="eaf", tier="tx")
    assert "--keep-times" not in caplog.text  # the user's words have no times of their own
    path = tmp_path / "out/my talk.eaf"
    before, after = (ElementTree.parse(file).getroot() for file in (from_elan, path))
    ids = [x.get("ANNOTATION_ID") for x in after.iterfind("TIER/ANNOTATION/*")]
    before.find("HEADER/MEDIA_DESCRIPTOR").set("RELATIVE_MEDIA_URL", "../in/my talk.wav")
    before.find("HEADER/PROPERTY").text = str(len(set(ids)))
    assert elements(before) < elements(after) and len(set(ids)) == len(ids)
    assert [x.tag for x in after][-3:] == ["LINGUISTIC_TYPE", "CONSTRAINT", "CONTROLLED_VOCABULARY"]
    times = [int(x.get("TIME_VALUE")) for x in after.find("TIME_ORDER")]
    assert times == sorted(times)
    tiers = elan.read(path, tmp_path / "in/my talk.wav")
    assert tiers[:3] == elan.read(from_elan, tmp_path / "in/my talk.wav")
    assert [x.name for x in tiers[3:]] == ["words (pstrain)", *OURS[1:]]
    first = result.utterances[0]
    assert tiers[4].intervals[0].start == (first.offset_ms + first.phones[0].start_ms) / 1000
    align("again", format="eaf", transcription=path, tier="tx", keep_times=True)
    again = tmp_path / "again/my talk.eaf"
    assert elan.read(again) == elan.read(path)
    assert len(ElementTree.parse(again).find("TIME_ORDER")) == len(times)


def test_an_elan_file_becomes_a_textgrid(from_elan, align, spans, tmp_path):
    align("out", tier="tx")
    tiers = dict(as_praat_reads(tmp_path / "out/my talk.TextGrid"))
    assert list(tiers) == ["words (pstrain)", *OURS[1:], "tx@Ann", "words", "gloss"]
    assert tiers["gloss"][1] == ["1", f"{spans[0][1]:.3f}".rstrip("0"), "<1> & 2"]


def test_the_table_has_a_row_for_each_phone(said, spans, align, tmp_path):
    tiers = {"=1+1": [(*spans[0], words_of(said[0]))], "B\u00f8": [(*spans[1], words_of(said[1]))]}
    short_textgrid(tmp_path / "in/my talk.TextGrid", tiers, 0, spans[-1][1])
    first, second = sorted(align("out", format="csv").utterances, key=lambda x: x.offset_ms)
    text = (tmp_path / "out/phones.csv").read_text("utf-8")
    assert text.startswith("\ufeff")
    rows = list(csv.DictReader(text[1:].splitlines()))
    assert [row["phone"] for row in rows] == [x.phone for x in first.phones + second.phones]
    one, two = first.phones[:2]
    expected = {
        "recording": "my talk",
        "speaker": " =1+1",
        "word": first.words[0].word,
        "previous_phone": "",
        "next_phone": two.phone,
        "start": f"{1 + one.start_ms / 1000:.3f}",
        "end": f"{1 + one.end_ms / 1000:.3f}",
        "duration": f"{one.duration_ms / 1000:.3f}",
    }
    assert rows[0] | expected == rows[0] and rows[1]["previous_phone"] == one.phone
    assert (rows[-1]["speaker"], rows[-1]["next_phone"]) == ("B\u00f8", "")

"""--channels: each channel of a recording is one speaker."""

import json

import chapters
import numpy as np
import pytest
import soundfile
from annotation_files import short_textgrid
from chapters import RATE, words_of
from praatio import textgrid

import pstrain
from pstrain.commands.main import main


@pytest.fixture
def said(demo_corpus):
    return chapters.sentences(demo_corpus)[:2]


def record(path, said, delay, crosstalk=0.0, gains=(1, 1)):
    """The second speaker starts `delay` seconds after the first. Return the span of each."""
    one, two = (sentence.samples(RATE) for sentence in said)
    first = round(delay * RATE)
    voices = np.zeros((max(len(one), first + len(two)), 2))
    voices[: len(one), 0] = one
    voices[first : first + len(two), 1] = two
    noise = np.random.default_rng(0).normal(0, 2, voices.shape)
    path.parent.mkdir(exist_ok=True)
    mixed = (voices + crosstalk * voices[:, ::-1]) * gains + noise
    soundfile.write(path, mixed.astype(np.int16), RATE)
    return [(0, len(one) / RATE), (delay, delay + len(two) / RATE)]


@pytest.fixture
def align(model, demo_corpus, tmp_path):
    usual = {"audio": tmp_path / "in", "dictionary": demo_corpus / "etc/demo.dic", "jobs": 1}
    return lambda **options: pstrain.align(model, **usual | options)


def starts(result):
    ordered = sorted(result.utterances, key=lambda timed: timed.offset_ms)
    return np.array([word.start_ms or -999 for timed in ordered for word in timed.words])


def test_speakers_who_talk_at_once_are_aligned_on_their_own_channels(said, align, tmp_path, caplog):
    caplog.set_level("INFO")
    spans = record(tmp_path / "in/talk.wav", said, 0.8)
    tiers = {f"tx@{x}": [(*spans[n], words_of(said[n]))] for x, n in (("Bo", 1), ("Ann", 0))}
    short_textgrid(tmp_path / "in/talk.TextGrid", tiers, 0, 9)
    alone = starts(align(audio=None, corpus=pstrain.Corpus(said)))
    assert np.abs(starts(align(channels=True)) - alone).max() < 30
    assert "Bo is on channel 2 in talk.wav; Ann is on channel 1" in caplog.text
    assert np.abs(starts(align(channel={"ann": 2, "Bo": 1}, exact_text=True)) - alone).max() > 100
    with pytest.raises(pstrain.InputError, match="names no speaker: cy; the speakers are Ann"):
        align(channel={"Cy": 1})
    with pytest.raises(pstrain.InputError, match="has 2 channels, so Bo cannot be on channel 3"):
        align(channel={"Bo": 3})


def test_a_quiet_microphone_is_still_its_speakers(said, model, demo_corpus, tmp_path, capsys):
    spans = record(tmp_path / "in/talk.wav", said, 4, crosstalk=0.3, gains=(1, 0.1))
    tiers = {x: [(*spans[n], words_of(said[n]))] for n, x in enumerate(["Ann", "Bo"])}
    short_textgrid(tmp_path / "in/talk.TextGrid", tiers, 0, 9)
    line = f"align {model} --audio {tmp_path}/in --dictionary {demo_corpus}/etc/demo.dic"
    for option, expected in ("--channels", 2), ("--channel=Bo=1", 1):
        assert main([*line.split(), f"--output={tmp_path}/out", option]) == 0
        assert f"Bo is on channel {expected}" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["tier", "subtitles", "table"])
def test_a_text_without_speakers_is_divided_by_channel(said, align, tmp_path, layout):
    spans = record(tmp_path / "in/talk.wav", said, 4)
    texts = list(map(words_of, said))
    if layout == "tier":
        intervals = [(*span, text) for span, text in zip(spans, texts, strict=True)]
        short_textgrid(tmp_path / "in/talk.TextGrid", {"text": intervals}, 0, 9)
    elif layout == "subtitles":
        chapters.subtitles(tmp_path / "in/talk.srt", spans, texts)
    else:
        rows = "".join(f"u{n},talk.wav,{n},{text}\n" for n, text in enumerate(texts))
        (tmp_path / "in/list.csv").write_text(f"id,path,channel_index,text\n{rows}")
    align(channels=True, output=tmp_path / "out")
    grid = textgrid.openTextgrid(tmp_path / "out/talk.TextGrid", False)
    for number, text in enumerate(texts, 1):
        assert [x.label for x in grid.getTier(f"channel {number} - words").entries] == text.split()


def test_one_plain_text_for_two_channels_is_refused(said, align, tmp_path):
    record(tmp_path / "in/talk.wav", said, 4)
    (tmp_path / "in/talk.txt").write_text(" ".join(map(words_of, said)))
    with pytest.raises(pstrain.InputError, match=r"talk\.txt:1: .*which channel"):
        align(channels=True)


def test_each_channel_is_transcribed_without_its_crosstalk(said, model, demo_corpus, tmp_path):
    spans = record(path := tmp_path / "in/talk.wav", said, 4, crosstalk=0.2)
    texts = list(map(words_of, said))
    (tmp_path / "text").write_text("\n".join(texts))
    pstrain.lm(tmp_path / "text", dictionary=demo_corpus / "etc/demo.dic", output=tmp_path / "lm")
    options = {"dictionary": demo_corpus / "etc/demo.dic", "lm": tmp_path / "lm", "jobs": 1}
    result = pstrain.transcribe(
        model, path, **options, channels=True, output=tmp_path / "a.TextGrid"
    )
    grid = textgrid.openTextgrid(tmp_path / "a.TextGrid", False)
    assert grid.tierNames == ("channel 1 - words", "channel 2 - words")
    for tier, (start, end), text in zip(grid.tiers, spans, texts, strict=True):
        assert text in " ".join(x.label for x in tier.entries)
        assert all(start - 0.1 < x.start < end + 0.1 for x in tier.entries)
    printed = {x: str(type(result)(result.transcripts, [], x)) for x in ("txt", "json", "srt")}
    assert printed["txt"].splitlines()[1] == f"talk-channel2 {result.transcripts[1].text}"
    assert json.loads(printed["json"].splitlines()[1])["speaker"] == "channel 2"
    assert printed["srt"].index("CHANNEL 1: ") < printed["srt"].index("CHANNEL 2: ")

"""What align, gop and adapt say of the speech that they leave out."""

import pytest


@pytest.mark.parametrize("command", ["align", "gop", "adapt"])
def test_each_cause_is_named_once_with_its_count(command, model, make_corpus, tmp_path):
    corpus = make_corpus(14)
    names = sorted(corpus.texts)
    corpus.say(
        **{
            name: f"DIAL {word}"
            for name, word in zip(names, ["QA", "QB", "QC", "QD", "QE"], strict=False)
        }
    )
    for name in names[5:9]:
        corpus.wav(name).unlink()
    for name in names[9:12]:
        corpus.wav(name).write_bytes(b"")
    corpus.record("extra", corpus.samples(names[-1]))
    outcome = corpus.command(command, model, "--output", tmp_path / "out", "--unknown-words=skip")
    warnings = [
        line for line in outcome.err.splitlines() if "skipped (" in line or "left out" in line
    ]
    extra, words, absent, empty = warnings
    assert outcome.status == 0 and "extra.wav" in extra
    assert "5 utterances" in words and "QA, QB, QC, QD, QE" in words and "--dictionary" in words
    assert "4 utterances" in absent and "no audio" in absent
    assert "3 utterances" in empty and "empty" in empty

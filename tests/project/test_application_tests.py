"""pstrain test --grammar and --keywords."""

import pocketsphinx
import pytest
import soundfile

import pstrain
from pstrain.formats.text import transcript


def references(project):
    lines = transcript.read(project / "experiments/default/etc/test.transcription")
    return {line.id: [word for word in line.words if word[0] != "<"] for line in lines}


def test_a_grammar_is_tested_on_its_commands_and_on_the_other_speech(well_trained, tmp_path):
    texts = [" ".join(words) for words in references(well_trained).values()]
    commands = texts[::2]
    grammar = tmp_path / "a<b>.gram"
    grammar.write_text(f"#JSGF V1.0; grammar g; public <g> = {' | '.join(commands).lower()};")
    scores = pstrain.test(well_trained.folder, grammar=grammar, jobs=1)
    n_command = sum(text in commands for text in texts)
    assert (scores.n_command, scores.n_other) == (n_command, len(texts) - n_command)
    assert (scores.counts.right, scores.counts.false_accepts) == (n_command, 0)

    options = "--grammar", grammar, "--min-confidence", 1
    strict = well_trained.data("test", *options)
    n_missed = strict["counts"]["missed"]
    assert n_missed == len(strict["mistakes"]) == n_command - strict["counts"]["right"] > 0
    page = pstrain.report(well_trained.folder, jobs=1).read_text()
    assert page.count("<td>missed</td>") == n_missed and "a&lt;b&gt;.gram" in page

    grammar.unlink()
    assert "<h2>Commands" not in pstrain.report(well_trained.folder, jobs=1).read_text()


def test_plain_pocketsphinx_gets_the_counts_of_the_tuned_list(well_trained, tmp_path):
    said = references(well_trained)
    longest = sorted(
        {word for words in said.values() for word in words}, key=lambda w: (-len(w), w)
    )
    phrases = [*longest[:3], "ZERO ZERO"]
    keywords = tmp_path / "keywords.txt"
    keywords.write_text("\n".join(phrases).lower())
    scores = pstrain.test(well_trained.folder, keywords=keywords, jobs=1)
    assert [each.phrase for each in scores.phrases] == phrases
    assert scores.tuned.found == scores.n_spoken >= 3

    files = {"hmm": well_trained / "model", "dict": scores.dictionary, "kws": scores.tuned_list}
    settings = {name: str(path) for name, path in files.items()}
    decoder = pocketsphinx.Decoder(**settings, kws_delay=0, loglevel="FATAL")
    n_detection = seconds = 0
    for name in said:
        (path,) = (well_trained / "audio").rglob(f"{name}.*")
        samples, rate = soundfile.read(path, dtype="int16")
        decoder.reinit_feat()
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()
        n_detection += len(list(decoder.seg() or ()))
        seconds += len(samples) / rate
    assert n_detection == scores.tuned.found + scores.tuned.false_alarms
    assert scores.hours == pytest.approx(seconds / 3600)
    page = pstrain.report(well_trained.folder, jobs=1).read_text()
    assert "Keywords found against false alarms an hour" in page

    keywords.write_text("zero zero zero zero nine\n")
    printed = well_trained.run("test", "--keywords", keywords).out
    assert "- Your list -" in printed and "- Tuned list -" in printed
    assert "no thresholds were tuned" in printed and not scores.tuned_list.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--grammar", "missing"], "no such grammar"),
        (["--keywords", "missing"], "no such list of keywords"),
        (["--grammar", "a", "--lm", "b"], "only one of"),
        (["--min-confidence", "0.5"], "needs a grammar or keywords"),
    ],
)
def test_wrong_options_are_refused(project, options, cause):
    assert cause in project.refusal("test", *options)

def test_only_a_recording_in_neither_set_is_reported(project, model, corpus, tmp_path):
    first, second, third = corpus.text.read_text().splitlines()
    corpus.text.write_text(first)
    (tmp_path / "test.txt").write_text(second)
    outcome = corpus.command(
        *("adapt", model, "--output", tmp_path / "out", "--lm", project / "etc/demo.lm"),
        *("--test-transcription", tmp_path / "test.txt"),
        *("--test-audio", corpus.audio / ".." / corpus.audio.name),
    )
    (notice,) = [line for line in outcome.err.splitlines() if "left out" in line]
    assert "(1)" in notice and third.split()[0] in notice


def test_a_test_set_in_the_same_folder_gets_no_notice(project, model, corpus, tmp_path):
    *own, test = corpus.text.read_text().splitlines(keepends=True)
    corpus.text.write_text("".join(own))
    (tmp_path / "test.txt").write_text(test)
    options = "--test-transcription", tmp_path / "test.txt", "--lm", project / "etc/demo.lm"
    outcome = corpus.command("adapt", model, "--output", tmp_path / "out", *options)
    assert outcome.status == 0 and "left out" not in outcome.err

def test_a_test_set_in_the_same_folder_gets_no_notice(project, model, corpus, tmp_path):
    *own, test = corpus.text.read_text().splitlines(keepends=True)
    corpus.text.write_text("".join(own))
    (tmp_path / "test.txt").write_text(test)
    options = "--test-transcription", tmp_path / "test.txt", "--lm", project / "etc/demo.lm"
    outcome = corpus.command("adapt", model, "--output", tmp_path / "out", *options)
    assert outcome.status == 0 and "left out" not in outcome.err

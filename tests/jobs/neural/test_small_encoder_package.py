"""A model with an encoder is packaged for a vocabulary, and adapted with no text."""

import re
import shutil

import pstrain


def test_the_small_package_works_by_its_card_and_can_be_adapted(
    encoder_project, demo_corpus, tmp_path, monkeypatch
):
    project = shutil.copytree(encoder_project / "my-model", tmp_path / "project", symlinks=True)
    grammar = tmp_path / "dial.gram"
    grammar.write_text("#JSGF V1.0; grammar g; public <a> = dial (zero | one | five)+ please;")
    small = pstrain.package(project, vocabulary=grammar)
    assert small.device.memory > (small.model / "encoder.onnx").stat().st_size

    speech = demo_corpus / "wav/awb/awb_test_001.wav"
    monkeypatch.chdir(small.model)
    (small.model / "speech.wav").symlink_to(speech)
    card = (small.model / "README.md").read_text()
    example = {}
    exec(re.search(r"```python\n(.*)```", card, re.DOTALL)[1], example)
    assert example["decoder"].hyp().hypstr == "DIAL ZERO ZERO ONE FIVE PLEASE"

    adapted = pstrain.adapt(small.model, audio=speech, output=tmp_path / "adapted", jobs=1)
    assert adapted.log_likelihood.after > adapted.log_likelihood.before

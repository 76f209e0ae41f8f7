from pathlib import Path

import pytest
from corpus_layouts import WRITERS, Spoken

from pstrain.commands.main import main
from pstrain.corpus.corpus import Corpus
from pstrain.formats.audio.audio_file import as_int16

DEMO = Path(__file__).parents[3] / "etc/demo/etc"


@pytest.mark.slow
def test_every_layout_gives_the_same_model_bytes(tmp_path, monkeypatch):
    recordings = Corpus.read(None, DEMO / "demo_test.transcription")[::2]
    spoken = [
        Spoken(f"{r.speaker}-1-{n}", r.speaker, f"{r.text.title()}.", as_int16(r.samples(16000)))
        for n, r in enumerate(recordings)
    ]
    models = set()
    for writer in WRITERS:
        project = tmp_path / f"{writer.__name__}-project"
        command = ["setup", str(project), "--dictionary", str(DEMO / "demo.dic")]
        audio, text = writer(tmp_path / writer.__name__, spoken)
        command += ["--audio", str(audio)] if audio else []
        command += ["--transcription", str(text)] if text else []
        assert main(command) == 0
        monkeypatch.chdir(project)
        assert main(["build", "ci-1g"]) == 0
        (means,) = project.glob("experiments/*/models/ci/ci-1g*/model/hmm/means")
        models.add(means.read_bytes() + means.with_name("variances").read_bytes())
    assert len(models) == 1

"""Debian's Perl scripts drive our programs, and read their logs."""

import re
import subprocess
import sysconfig

import jiwer
import pytest
from classic_projects import SCRIPTS_ONLY, SMALL, Project, error_rate, work_done
from decoded import hypotheses

from pstrain.formats.model import mdef, parameters

STAGES = {
    "000.comp_feat": "slave_feat",
    "20.ci_hmm": "slave_convg",
    "30.cd_hmm_untied": "slave_convg",
    "40.buildtrees": "slave.treebuilder",
    "45.prunetree": "slave.state-tying",
    "50.cd_hmm_tied": "slave_convg",
}
DIGITS = "ZERO ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE"
WORDS = {*DIGITS.split(), "CALL", "DIAL", "PLEASE"}


@pytest.fixture
def project(demo_corpus, tmp_path):
    """The demo's telephone numbers. They have few phones, and each tree costs a process."""
    project = Project.create(tmp_path / "project", demo_corpus, n_train=None, n_test=None)
    for part in "train", "test":
        fileids, transcription = f"etc/demo_{part}.fileids", f"etc/demo_{part}.transcription"
        pairs = zip(project.lines(fileids), project.lines(transcription), strict=True)
        kept = {name: text for name, text in pairs if set(re.findall("[A-Z]+", text)) <= WORDS}
        project.write_lines(fileids, kept)
        project.write_lines(transcription, kept.values())
    entries = [line for line in project.lines("etc/demo.dic") if re.match(r"\w+", line)[0] in WORDS]
    project.write_lines("etc/demo.dic", entries)
    phones = {phone for line in entries for phone in line.split()[1:]}
    project.write_lines("etc/demo.phone", sorted({*phones, "SIL"}))
    return project


@pytest.mark.slow
def test_the_perl_trains_tied_triphones_that_recognise_new_sentences(stock, project):
    scripts = stock.path("verify_all.pl").parent.parent
    config = stock.path("sphinx_train.cfg").read_text()
    places = {
        "DB_NAME": "demo",
        "BASE_DIR": project.folder,
        "SPHINXTRAIN_DIR": scripts.parent,
        "SPHINXTRAIN_BIN_DIR": sysconfig.get_path("scripts"),
    }
    for name, value in places.items():
        config = config.replace(f"___{name}___", str(value))
    project.config.write_text(config)
    project.set(**SMALL).set(CFG_MAX_ITERATIONS=3, CFG_CONVERGENCE_RATIO=1e-6)
    (project / "etc/feat.params").write_text(stock.path("feat.params").read_text())
    for stage, script in STAGES.items():
        done = subprocess.run(
            ["perl", scripts / stage / f"{script}.pl"],
            cwd=project.folder,
            env={**SCRIPTS_ONLY, "PERL5LIB": "."},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("Current Overall Likelihood Per Frame") >= 2
    assert (
        "INFO: bw(1): Counts saved" in next(project.folder.glob("logdir/30*/*bw.log")).read_text()
    )
    definition = mdef.read(project / "model_architecture/demo.untied.mdef")
    means = parameters.read_gaussians(project / "model_parameters/demo.cd_cont_untied/means")[0]
    assert len(means) == definition.n_senone > 500

    tied = mdef.read(project.model / "mdef")
    assert tied.n_senone == tied.n_ci_senone + SMALL["CFG_N_TIED_STATES"]
    means = parameters.read_gaussians(project.model / "means")[0]
    assert means.shape[:2] == (tied.n_senone, SMALL["CFG_FINAL_NUM_DENSITIES"])
    recordings = [project / f"wav/{name}.wav" for name in project.lines("etc/demo_test.fileids")]
    references = [line.partition(" (")[0] for line in project.lines("etc/demo_test.transcription")]
    language = {"dict": project / "etc/demo.dic", "lm": project / "etc/demo.lm"}
    assert jiwer.wer(references, hypotheses(project.model, recordings, **language)) < 0.1

    # SphinxTrain 5's stage 21 leaves a transcription and no file list, and Debian's leaves nothing.
    project.set(CFG_MULTIPRON="yes")
    assert "train demo.cd_cont_untied" in work_done(project.run("-s", "30"))
    (project / "multipron_align").mkdir()
    aligned = "multipron_align/demo.multipron.transcription"
    project.write_lines(aligned, project.lines("etc/demo_train.transcription"))
    for first in "50", "45":
        outcome = project.run("-f", first)
        assert error_rate(outcome) < 10 and not any("ci_cont" in x for x in work_done(outcome))
    assert aligned in (project / "commands.sh").read_text()

"""Debian's Perl scripts drive our programs, and read their logs."""

import subprocess
import sysconfig

from classic_projects import SCRIPTS_ONLY

from pstrain.formats import mdef, parameters

STAGES = {
    "000.comp_feat": "slave_feat",
    "20.ci_hmm": "slave_convg",
    "30.cd_hmm_untied": "slave_convg",
}


def test_the_perl_trains_phones_and_triphones(stock, project):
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
    project.set(CFG_MAX_ITERATIONS=3, CFG_CONVERGENCE_RATIO=1e-6)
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
    assert len(means) == definition.n_senone > 1000

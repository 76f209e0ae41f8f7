"""The command line of sphinxtrain."""

import re
import shutil

import pytest
from classic_projects import Project, contents, work_done

from pstrain.commands import sphinxtrain
from pstrain.formats.config import perl_config


def test_a_run_before_setup_names_the_file_and_the_cure(tmp_path):
    message = Project(tmp_path).refusal()
    assert f"{tmp_path}/etc/sphinx_train.cfg" in message and "-t NAME setup" in message


def test_a_missing_semicolon_is_reported_at_its_line(project):
    project.edit("etc/sphinx_train.cfg", "$CFG_NUM_FILT = 25;", "$CFG_NUM_FILT = 25")
    line = project.lines("etc/sphinx_train.cfg").index("$CFG_NUM_FILT = 25") + 1
    assert f"etc/sphinx_train.cfg:{line}: expected ';'" in project.refusal()


def test_setup_keeps_an_earlier_configuration_as_a_backup(project):
    edited = project.config.read_text()
    (project / "etc/feat.params").write_text("-nfilt 40\n")
    assert "sphinx_train.cfg.bak" in project.succeed("-t", "demo", "setup").err
    assert (
        project.config.read_text() != edited == (project / "etc/sphinx_train.cfg.bak").read_text()
    )
    assert project.lines("etc/feat.params.bak") == ["-nfilt 40"] != project.lines("etc/feat.params")


@pytest.mark.parametrize("kind", ["semi", "ptm"])
def test_uncommenting_a_line_chooses_the_kind_of_model(project, kind):
    last = dict(re.findall(r"(?m)^ *\$(\w+) *= *(.*?);", project.config.read_text()))
    assert [last[f"CFG_{name}"] for name in ("HMM_TYPE", "DIRLABEL", "FEATURE")] == [
        *("'.cont.'", "'cont'", '"1s_c_d_dd"')
    ]
    project.edit(
        "etc/sphinx_train.cfg", f"#$CFG_HMM_TYPE  = '.{kind}.'", f"$CFG_HMM_TYPE = '.{kind}.'"
    )
    assert perl_config.read(project.config)["CFG_DIRLABEL"].value == kind


def test_list_prints_the_stages_outside_any_project(tmp_path):
    stages = Project(tmp_path).succeed("list").out.split()
    assert stages.index("000.comp_feat") < stages.index("50.cd_hmm_tied") < stages.index("decode")


def test_the_page_has_the_result_or_the_error_and_links_to_the_logs(trained):
    trained.edit("etc/demo_test.transcription", "ONE", "XY<ZZY")
    result = trained.run().out.splitlines()[-2]
    page = (trained / "demo.html").read_text()
    assert result in page and "XY&lt;ZZY" in page and "<ZZ" not in page
    links = re.findall(r'href="(.*?)"', page)
    assert len(links) > 10 and all((trained / link).is_file() for link in links)
    assert f"{trained.events('pass')[-1]['likelihood']:.2f}</td>" in page
    trained.edit("etc/demo_train.transcription", "ONE", "PLUGH")
    trained.refusal()
    assert re.search(r"(?s)The run stopped.*PLUGH.*failed", (trained / "demo.html").read_text())


def test_setup_takes_the_long_option_and_any_usable_name(tmp_path):
    project, name = Project(tmp_path), "it's $a@b\\"
    assert "name" in project.refusal("setup") and "slash" in project.refusal("-t", "a/b", "setup")
    project.succeed("--task", name, "setup")
    assert perl_config.read(project.config)["CFG_DICTIONARY"].value == f"./etc/{name}.dic"


@pytest.mark.parametrize("option", ["-s", "-f", "--until"])
def test_an_unknown_stage_is_an_error_that_lists_the_stages(project, option):
    message = project.refusal(option, "nosuch", "run")
    assert "no stage 'nosuch'" in message and "50.cd_hmm_tied" in message


def test_stages_run_one_by_one_give_the_whole_runs_model(project, reference):
    assert "the stage 20.ci_hmm makes it" in project.refusal("-s", "000,30", "run")
    for stages in "ci_hmm", "30,40.buildtrees":
        project.succeed("-s", stages, "run")
    assert not project.model.exists()
    project.succeed("-f", "prunetree", "run")
    assert project.models() == reference.models() and work_done(project.run()) == []


def test_a_later_stage_can_start_from_files_that_have_no_records(trained, reference):
    for folder in trained / ".pstrain", trained.model:
        shutil.rmtree(folder)
    assert "train demo.ci_cont" not in work_done(trained.run("-s", "50"))
    assert trained.models() == reference.models()


def test_a_stage_that_is_off_says_so(project):
    assert "01.lda_train is not switched on" in project.run("-s", "lda_train").err


def test_a_dry_run_prints_the_plan_and_writes_nothing(project, trained):
    before = contents(project.folder)
    plan = project.run("--dry-run").out
    assert "50.cd_hmm_tied\n" in plan and "train demo.cd_cont_120_2: to do" in plan
    assert "up to date" not in plan and contents(project.folder) == before
    plan = trained.set(CFG_N_TIED_STATES=130).run("--dry-run").out
    assert "build trees: up to date" in plan and "tie to 130 states: to do" in plan


def test_help_and_version(capsys):
    assert "Example:" in sphinxtrain.parser().format_help()
    with pytest.raises(SystemExit, match="0"):
        sphinxtrain.main(["--version"])
    assert capsys.readouterr().out.startswith("sphinxtrain (pstrain) ")

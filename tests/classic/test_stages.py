"""Each kind of recipe trains a model that PocketSphinx can use."""

import re
import shutil
import subprocess

import pytest
import soundfile
from classic_projects import COMMAND, SCRIPTS_ONLY, Project, error_rate
from support import ours

from pstrain.formats.model import mdef, parameters

TELEPHONE = {"CFG_WAVFILE_SRATE": 8000, "CFG_NUM_FILT": 15, "CFG_LO_FILT": 200, "CFG_HI_FILT": 3500}


def shared(kind, n_density):
    densities = {f"CFG_{when}_NUM_DENSITIES": n_density for when in ("INITIAL", "FINAL")}
    return {"CFG_HMM_TYPE": kind, **densities}


VARIANTS = {
    "default": ({}, "cd_cont_120/means"),
    "lda-mllt": ({"CFG_LDA_MLLT": "yes"}, "cd_cont_120/feature_transform"),
    "forced-alignment": ({"CFG_FORCEDALIGN": "yes"}, "falign_ci_cont/means"),
    "vtln": ({"CFG_VTLN": "yes", "CFG_VTLN_STEP": 0.1}, "falign_ci_cont/means"),
    "semi": (shared(".semi.", 64), "cd_semi_120_delinterp/sendump"),
    "ptm": (shared(".ptm.", 8), "cd_ptm_120/sendump"),
    "five-states": (
        {"CFG_STATESPERHMM": 5, "CFG_SKIPSTATE": "yes", "CFG_N_TIED_STATES": 200},
        "cd_cont_200/means",
    ),
    "8-khz": (TELEPHONE, "cd_cont_120/means"),
    "cross-phone": ({"CFG_CROSS_PHONE_TREES": "yes"}, "cd_cont_120/means"),
    "ci-mixtures": ({"CFG_CI_MGAU": "yes"}, "ci_cont_2/means"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_recognises_the_demo_corpus(corpus, tmp_path, variant):
    settings, product = VARIANTS[variant]
    project = Project.create(tmp_path / "project", corpus, 312, 20)
    outcome = project.set(**{"CFG_MAX_ITERATIONS": 10, **settings}).run()
    assert error_rate(outcome) < 10
    assert (project / f"model_parameters/demo.{product}").exists()


def test_a_run_leaves_the_classic_names_and_ends_with_the_model(reference, trained):
    names = """feat/awb/awb_train_001.mfc model_architecture/demo.120.mdef result/demo.match
        model_architecture/demo.tree_questions trees/demo.unpruned/AH-0.dtree result/demo.align
        trees/demo.120/AH-0.dtree model_parameters/demo.ci_cont/noisedict logdir/40.buildtrees
        model_parameters/demo.cd_cont_untied/mdef model_parameters/demo.cd_cont_120_1/means"""
    assert [name for name in names.split() if not (reference / name).exists()] == []
    *_, rate, model = trained.run().out.splitlines()
    assert rate.startswith("Word error rate: ") and model == f"Model: {trained.model}"


@pytest.mark.parametrize(
    "settings",
    [{"CFG_LDA_MLLT": "yes", "CFG_MULTIPRON": "yes"}, shared(".ptm.", 4)],
    ids=["continuous", "ptm"],
)
@pytest.mark.slow
def test_replaying_the_script_gives_the_same_bytes(corpus, tmp_path, settings):
    project = Project.create(tmp_path / "first", corpus, 30).set(CFG_MAX_ITERATIONS=2, **settings)
    project.edit("etc/demo_train.transcription", "<s> ", "")
    replay = project.copy(tmp_path / "it's $moved")
    # Twice, so that the script holds both reused and new steps. Not in this process, where numpy
    # was loaded with threads of its own, which round the feature transform differently.
    for last in "30", "90":
        subprocess.run([*COMMAND, "run", "--until", last], cwd=project.folder, check=True)
    (project / "commands.sh").rename(replay / "commands.sh")
    subprocess.run([replay / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert replay.models() == project.models()


def test_forced_alignment_picks_pronunciations_and_drops_what_does_not_fit(project):
    project.edit("etc/demo_train.transcription", "<s>", "<s>" + " KITCHEN" * 90)
    project.edit("etc/demo_train.transcription", "SAVE", "++UM++ SAVE")
    project.edit("etc/demo.filler", "<sil>", "++UM++ +UM+\n<sil>")
    project.edit("etc/demo.phone", "SIL", "SIL\n+UM+")
    project.set(
        CFG_FORCEDALIGN="yes",
        CFG_FORCE_ALIGN_SPD="yes",
        CFG_FALIGN_CI_MGAU="yes",
        CFG_PHSEG_DIR="phseg",
        CFG_WDSEG_DIR="wdseg",
    ).train()
    listed = project.lines("etc/demo_train.fileids")
    assert project.lines("falignout/demo.alignedfiles") == listed[1:]
    heard = (project / "falignout/demo.alignedtranscripts").read_text()
    assert "(2)" in heard and heard.count("++UM++") == 1 and heard.count("<s>") == len(listed) - 1
    assert "(2)" not in (project / "falignout/demo.spdict").read_text()
    assert len(list((project / "wdseg").iterdir())) == len(listed) - 1
    assert "-phsegdir phseg" in (project / "commands.sh").read_text()


def test_a_given_model_can_do_the_aligning(project, reference):
    project.set(CFG_FORCEDALIGN="yes", CFG_FORCE_ALIGN_MODELDIR=reference.model)
    assert "10.falign" not in project.run("--until", "11").out
    assert len(project.lines("falignout/demo.alignedfiles")) == 80


def test_a_faster_copy_of_a_voice_gets_a_higher_warp(project):
    project.own_audio()
    samples, rate = soundfile.read(project.first_recording())
    for name, factor in ("low", 0.85), ("high", 1.15):
        soundfile.write(project / f"wav/{name}.wav", samples, int(rate * factor))
    text = project.lines("etc/demo_train.transcription")
    copies = [text[0].replace("awb_train_001", name) for name in ("low", "high")]
    project.write_lines("etc/demo_train.transcription", copies + text)
    listed = project.lines("etc/demo_train.fileids")
    project.write_lines("etc/demo_train.fileids", ["low", "high", *listed])
    project.set(CFG_VTLN="yes", CFG_VTLN_STEP=0.1, CFG_UPSAMPLE="yes").run("--until", "12")
    low, high = (float(x.split("/")[0]) for x in project.lines("vtlnout/demo.alignedfiles")[:2])
    assert low < high


def test_realignment_keeps_every_utterance_and_can_retrain(project):
    project.edit("etc/demo_train.transcription", "<s>", "<s>" + " KITCHEN" * 90)
    project.set(CFG_MULTIPRON="yes", CFG_CI_REESTIMATE_AFTER_MULTIPRON="yes").run("--until", "22")
    lines = project.lines("multipron_align/demo.multipron.transcription")
    assert len(lines) == 80 and all(line.count("<s>") == line.count("</s>") == 1 for line in lines)
    first, second = (project / f"model_parameters/demo.ci_cont{x}/means" for x in ("_first", ""))
    assert first.read_bytes() != second.read_bytes()


def test_a_vocabulary_dictionary_changes_no_model(project, reference):
    project.set(CFG_VOCAB_DICT="yes").train()
    assert project.models() == reference.models()
    project.edit("etc/demo.dic", "KITCHEN", "UNSAID K AH\nKITCHEN")
    project.run("--until", "00a")
    restricted = (project / "etc/demo.vocab.dic").read_text()
    assert "UNSAID" not in restricted and "THE(2)" in restricted


def test_given_questions_are_used_and_left_alone(trained):
    questions = "WDBNDRY_B\nFRONT IY IH EY\nQUIET SIL\n"
    (trained / "etc/mine").write_text(questions)
    assert "etc/mine is not used" in trained.set(CFG_QUESTION_SET="etc/mine").train().err
    trained.set(CFG_MAKE_QUESTS="no").train()
    trees = "".join(path.read_text() for path in (trained / "trees/demo.unpruned").iterdir())
    assert "FRONT" in trees and "QUESTION" not in trees
    assert (trained / "etc/mine").read_text() == questions


def test_more_states_than_leaves_keep_the_name_and_print_the_number(trained):
    warnings = trained.set(CFG_N_TIED_STATES=9000, CFG_FINAL_NUM_DENSITIES=1).train().err
    definition = mdef.read(trained / "model_parameters/demo.cd_cont_9000/mdef")
    assert f"has {definition.n_senone - definition.n_ci_senone} tied states" in warnings


def test_several_initial_densities(project):
    project.set(CFG_INITIAL_NUM_DENSITIES=3, CFG_FINAL_NUM_DENSITIES=4).train()
    for folder, n_density in (project / "model_parameters/demo.ci_cont", 3), (project.model, 4):
        assert parameters.read_mixw(folder / "mixture_weights").shape[2] == n_density


def test_switching_the_transform_off_removes_it_from_the_model(project, reference):
    project.set(CFG_LDA_MLLT="yes").train()
    assert parameters.read_transform(project.model / "feature_transform").shape == (29, 39)
    project.set(CFG_LDA_MLLT="no").train()
    assert not (project.model / "feature_transform").exists()
    assert (project.model / "means").read_bytes() == (reference.model / "means").read_bytes()


def test_full_covariances_are_trained_but_not_decoded(project):
    outcome = project.set(CFG_FULLVAR="yes", CFG_DIAGFULL="yes", CFG_MAX_ITERATIONS=2).run()
    assert "cannot load full covariances" in outcome.err
    assert parameters.is_full(parameters.read_gaussians(project.model / "variances"))


def test_one_state_phones_do_not_crash_the_decoder(corpus, tmp_path):
    project = Project.create(tmp_path / "project", corpus, n_test=1)
    project.set(CFG_STATESPERHMM=1, CFG_CD_TRAIN="no").run()
    assert len(project.lines("result/demo.match")[0].split()) > 2


def likelihood(project, speaker, transform, folder):
    """Return the log likelihood per frame that bw gives a speaker's test utterances."""
    for kind in "fileids", "transcription":
        lines = [line for line in project.lines(f"etc/demo_test.{kind}") if f"{speaker}_" in line]
        marked = (re.sub(r"(.*) \(", r"<s> \1 </s> (", line) for line in lines)
        (folder / kind).write_text("".join(f"{line}\n" for line in marked))
    printed = ours(
        "bw",
        hmmdir=project.model,
        mllrmat=transform,
        dictfn=project / "etc/demo.dic",
        cepdir=project / "feat/test",
        ctlfn=folder / "fileids",
        lsnfn=folder / "transcription",
    )
    return float(re.search(r"overall> stats \d+ \(-0\) (\S+)", printed.out)[1])


def test_each_speaker_gets_a_transform_that_fits_better(trained, tmp_path):
    trained.run()
    outcome = trained.run("-s", "mllr_adapt")
    assert error_rate(outcome, "Word error rate with MLLR") <= error_rate(outcome)
    assert trained.lines("result/demo.mllr.match") != trained.lines("result/demo.match")
    transforms = {path.stem: path for path in (trained / "result/demo.spk").iterdir()}
    assert sorted(transforms) == ["awb", "kal16", "rms", "slt"]
    for speaker, own in transforms.items():
        fits = {t: likelihood(trained, speaker, t, tmp_path) for t in (None, *transforms.values())}
        assert fits.pop(own) > max(fits.values()), speaker


@pytest.mark.slow
def test_an4_is_recognised_as_well_as_by_stocks_model(an4, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(an4 / "etc", project / "etc")
    (project / "wav").symlink_to(an4 / "wav")
    project.succeed("-t", "an4", "setup")
    outcome = project.run()
    assert error_rate(outcome) <= 17 and "out of vocabulary: 0.3%" in outcome.out
    not_in_dictionary, not_in_language_model = outcome.err.splitlines()
    assert not_in_dictionary.endswith("HALL, LANE, MEMORY, TWELVTH, WEAN")
    assert not_in_language_model.endswith("NOVEMBER, THIRTEEN")

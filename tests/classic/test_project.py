"""Projects as they really arrive, and what the model records of their settings."""

import re
import shutil

import numpy as np
import pytest
from classic_projects import SMALL, error_rate, work_done

from pstrain import limits
from pstrain.formats.features import mfc
from pstrain.formats.model import mdef


def test_debians_template_from_another_machine(project, reference, stock):
    text = stock.path("sphinx_train.cfg").read_text().replace("___DB_NAME___", "demo")
    project.config.write_text(re.sub(r"___\w+___", "/home/gone/q@x", text))
    (project / "etc/feat.params").unlink()
    outcome = project.set(**SMALL).run()
    assert "no project at CFG_BASE_DIR, /home/gone/q@x" in outcome.err
    assert error_rate(outcome) < 50
    assert "-multipron yes" not in (project / "commands.sh").read_text()
    assert project.feat_params() == reference.feat_params()


def test_settings_written_as_in_version_5(project):
    project.edit("etc/sphinx_train.cfg", "$CFG_MULTIPRON = 'no';", "$CFG_MULTIPRON = 'yes';")
    rule = """if ($CFG_HMM_TYPE ne '.cont.') { $CFG_MULTIPRON = 'no'; }
        $DEC_CFG_MODEL_NAME = ($CFG_CD_TRAIN eq 'yes') ? "a" : "$CFG_EXPTNAME.ci_${CFG_DIRLABEL}";
        @DEC_CFG_EXTRA_ARGS = (-bestpath => 'no');
    """
    project.edit("etc/sphinx_train.cfg", "$CFG_DONE", rule + "$CFG_DONE")
    assert "21.multipron_align" in project.set(CFG_CD_TRAIN="no").run().out
    project.set(CFG_HMM_TYPE=".ptm.", CFG_FINAL_NUM_DENSITIES=64)
    assert "21.multipron_align" not in project.run("--dry-run").out


def test_an_old_file_with_few_settings_keeps_its_old_front_end(project):
    project.config.write_text(
        "$CFG_DB_NAME = 'demo'; $CFG_BASE_DIR = 'C:/sphinx/demo'; $CFG_CMN = 'current';\n"
        "$CFG_CD_TRAIN = 'no'; $CFG_MAX_ITERATIONS = 3; $CFG_WAVFILES_DIR = 'C:/sphinx/demo/wav';\n"
    )
    (project / "etc/feat.params").write_text("-dither yes\n-wlen 0.0256\n-cmn __CFG_CMN__\n")
    project.run()
    recorded = project.feat_params(project / "model_parameters/demo.ci_cont")
    expected = {"-nfilt": "40", "-transform": "legacy", "-dither": "yes", "-cmn": "batch"}
    assert recorded.items() >= expected.items()


@pytest.mark.parametrize("name", ["q@x", "a $b, ü's"])
def test_any_folder_name_works_and_a_moved_project_is_not_trained_again(reference, tmp_path, name):
    moved = reference.copy(tmp_path / name)
    shutil.rmtree(moved.model)
    assert work_done(moved.train()) == ["cepstra in feat", "copy to demo.cd_cont_120"]
    assert moved.models() == reference.models()


def test_a_copy_that_points_at_another_project_is_refused(project, tmp_path):
    copy = project.copy(tmp_path / "copy").set(CFG_BASE_DIR=project.folder)
    assert f"$CFG_BASE_DIR is {project.folder}, another project" in copy.refusal()
    assert not (project / "feat").exists() and not (copy / "feat").exists()


def test_features_without_their_audio_are_enough(project, reference):
    shutil.copytree(reference / "feat", project / "feat")
    (project / "wav").unlink()
    (project / "wav").mkdir()
    assert "feat is used as it is" in project.run().err
    assert project.models() == reference.models()


def test_a_missing_recording_is_named_and_its_features_are_kept(trained):
    trained.own_audio()
    trained.first_recording().unlink()
    assert "wav/awb/awb_train_001.wav: No such file; check CFG_WAVFILES_DIR" in trained.refusal()
    assert (trained / "feat/awb/awb_train_001.mfc").exists()


def test_words_in_any_script_and_files_saved_on_windows(project, reference):
    for path in (project / "etc").iterdir():
        text = path.read_text().replace("KITCHEN", "厨房").replace("SAVE", "СОХРАНИ")
        path.write_text(text, "utf-8-sig", newline="\r\n")
    outcome = project.run()
    assert project.models() == reference.models() and "out of vocabulary: 0.0%" in outcome.out


def test_missing_markers_and_other_case_give_the_clean_model(project, reference):
    name = "etc/demo_train.transcription"
    project.write_lines(name, (re.sub("</?s>", "", line).lower() for line in project.lines(name)))
    assert project.train().err.count("is added for training") == 1
    assert project.models() == reference.models()


def test_unknown_words_are_listed_and_can_be_skipped(project):
    project.edit("etc/demo_train.transcription", "SAVE", "XYZZY", 2)
    assert "demo_train.transcription:2: XYZZY is not in the dictionary" in project.refusal()
    assert project.lines("model_architecture/demo.train.unknown_words") == ["XYZZY\t2\t2"]
    project.set(CFG_SKIP_UNKNOWN_WORDS="yes").run("--until", "20")
    assert project.events("pass")[0]["utterances"] == 78


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"CFG_MMIE": "yes"}, "$CFG_MMIE is on"),
        ({"CFG_N_TIED_STATES": "many"}, "$CFG_N_TIED_STATES takes a whole number, not 'many'"),
        ({"CFG_STATESPERHMM": 6}, "limit of 5"),
        ({"CFG_WAVFILE_SRATE": 8000}, "CFG_HI_FILT"),
        ({"CFG_HMM_TYPE": "cont"}, "must be .cont."),
        ({"CFG_LDA_MLLT": "yes", "CFG_LDA_DIMENSION": 40}, "from 1 to 39"),
        ({"CFG_VTLN": "yes", "CFG_VTLN_END": 0.5}, "$CFG_VTLN_END"),
        ({"CFG_MAKE_QUESTS": "no"}, "tree_questions, which does not exist"),
        ({"CFG_EXPTNAME": "../x"}, "$CFG_EXPTNAME"),
        ({"DEC_CFG_MODEL_NAME": "other", "CFG_CD_TRAIN": "no"}, "it makes demo.ci_cont"),
    ],
)
def test_bad_settings_are_refused_by_name_before_any_work(project, settings, message):
    assert message in project.set(**settings).refusal()
    assert sorted(path.name for path in project.folder.iterdir()) == ["etc", "wav"]


def test_the_model_records_the_rate_the_cepstra_and_their_mean(project):
    project.set(CFG_WAVFILE_SRATE=8000, CFG_HI_FILT=3500, CFG_VECTOR_LENGTH=10)
    assert error_rate(project.run()) < 60
    recorded = project.feat_params()
    expected = {"-samprate": "8000", "-nfft": "512", "-ncep": "10", "-ceplen": "10"}
    assert recorded.items() >= expected.items()
    frames = np.vstack([mfc.read(path, 10) for path in (project / "feat").rglob("*.mfc")])
    mean = np.array(recorded["-cmninit"].split(","), float)
    np.testing.assert_allclose(mean, frames[frames[:, 0] >= 0].mean(axis=0), rtol=0, atol=0.01)


def test_feat_params_drives_extraction_too_and_may_not_contradict(project, reference):
    project.edit("etc/feat.params", "-agc", "-frate 50\n-topn 2\n-agc")
    project.run("--until", "20")
    recorded = project.feat_params(project / "model_parameters/demo.ci_cont")
    assert (recorded["-frate"], recorded["-topn"]) == ("50", "2")
    frames = [each.events("pass")[0]["frames"] for each in (project, reference)]
    assert frames[0] == pytest.approx(frames[1] / 2, rel=0.02)
    project.edit("etc/feat.params", "__CFG_NUM_FILT__", "40")
    assert "$CFG_NUM_FILT is 25, but etc/feat.params has -nfilt 40" in project.refusal()


def test_the_feat_params_of_a_model_with_an_encoder_is_refused(project):
    project.write_lines("etc/feat.params", ["-transform encoder", "-encoder encoder.onnx"])
    assert "use pstrain train --encoder" in project.refusal()


def test_features_of_other_settings_are_not_used_by_a_later_stage(trained):
    assert "run 000.comp_feat again" in trained.set(CFG_NUM_FILT=20).refusal("run", "-f", "20")


def test_a_model_that_lost_its_feat_params_is_completed_again(trained, reference):
    (trained.model / "feat.params").unlink()
    assert "feat.params" in trained.refusal("run", "-s", "decode")
    trained.train()
    assert trained.models() == reference.models()


@pytest.mark.parametrize(("level", "is_shown"), [(3, True), ("all", True), (0, False), ("", False)])
def test_verbosity_takes_any_level(project, level, is_shown):
    outcome = project.set(CFG_VERBOSE=level).run("--until", "00")
    assert ("check the corpus" in outcome.out) == is_shown


@pytest.mark.parametrize(
    ("name", "value", "meant", "stage"),
    [("CFG_LDA_MLLT", 1, "no", "01.lda_train"), ("CFG_CD_TRAIN", "off", "yes", "40.buildtrees")],
)
def test_an_odd_switch_means_what_it_does_to_sphinxtrain(project, name, value, meant, stage):
    outcome = project.set(**{name: value}).run("--dry-run")
    assert (stage in outcome.out) == (meant == "yes")
    assert outcome.err.count(f"${name} is '{value}', which SphinxTrain takes as '{meant}'") == 1


def test_tying_stays_within_the_decoders_senone_sequences(trained, monkeypatch):
    def tied(n_senone):
        trained.set(CFG_N_TIED_STATES=n_senone)
        outcome = trained.run("--until", "45")
        return mdef.read(trained / f"model_architecture/demo.{n_senone}.mdef"), outcome.err

    fitting, _ = tied(150)
    assert fitting.n_sequence == len({tuple(row) for row in fitting.senones.tolist()})
    monkeypatch.setattr(limits, "DECODER_SEQUENCES", fitting.n_sequence)
    pruned, message = tied(300)
    assert np.array_equal(pruned.senones, fitting.senones)
    assert "150 tied states, not 300" in message
    assert (trained / "commands.sh").read_text().count("\ntiestate ") == 1


def test_the_g2p_stage_writes_a_full_dictionary_for_the_later_ones(project):
    project.edit("etc/demo_train.transcription", "NINE", "NINEN")
    typed = project.lines("etc/demo.dic")
    outcome = project.set(CFG_G2P_MODEL="yes").train()
    assert "0000.g2p_train" in outcome.out and project.lines("etc/demo.dic") == typed
    full = project.lines("etc/demo.dic.full")
    assert [x.split() for x in full[: len(typed)]] == [x.split() for x in typed]
    assert re.fullmatch(r"NINEN N (AY|IH|IY) N.*", full[len(typed)])
    assert "-dictfn etc/demo.dic " not in (project / "commands.sh").read_text()
    assert {event["utterances"] for event in project.events("pass")} == {80}

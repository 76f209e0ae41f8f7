"""The test at the end of a run: what it needs, and what happens without it."""

import re
import shutil

import pytest
from classic_projects import error_rate, work_done
from stock_models import FRONT_END
from support import ours


@pytest.mark.parametrize("name", ["demo.lm", "demo_test.fileids", "demo_test.transcription"])
def test_without_its_files_the_test_is_skipped_with_one_notice(trained, name):
    (trained / "etc" / name).unlink()
    outcome = trained.run()
    assert outcome.err.count("will not be tested") == 1 and name in outcome.err
    assert outcome.out.endswith(f"Model: {trained.model}\n") and "error rate" not in outcome.out
    assert name in trained.run("--dry-run").err
    assert name in trained.refusal("run", "-s", "decode")


def test_a_faulty_test_set_does_not_stop_training(trained):
    trained.write_lines("etc/demo_test.transcription", ["DIAL (other)"])
    assert "will not be tested: etc/demo_test.transcription:1" in trained.run().err


def test_missing_test_audio(trained):
    trained.own_audio()
    trained.first_recording("test").unlink()
    assert "only 11 of 12 have audio" in trained.run().err
    for path in (trained / "wav").rglob("*_test_*"):
        path.unlink()
    assert "none of its audio" in trained.run().err


def test_a_cut_off_language_model_is_named_and_the_model_is_kept(trained, reference):
    (trained / "etc/demo.lm.DMP").write_text((trained / "etc/demo.lm").read_text()[:-500])
    message = trained.refusal()
    assert "demo.lm.DMP: the language model is damaged or cut off" in message
    assert trained.models() == reference.models()


def test_with_triphones_off_the_model_that_exists_is_named_and_tested(trained):
    outcome = trained.set(CFG_CD_TRAIN="no").run()
    assert "demo.ci_cont is tested in place of demo.cd_cont_120" in outcome.err
    assert "decode with demo.ci_cont" in outcome.out and error_rate(outcome) < 60


def test_the_out_of_vocabulary_rate_stands_beside_the_error_rate(trained):
    trained.write_lines("etc/demo_test.fileids", trained.lines("etc/demo_test.fileids")[:1])
    trained.write_lines("etc/demo_test.transcription", ["DIAL XYZZY ONE FIVE (awb_test_001)"])
    outcome = trained.run()
    assert "out of vocabulary: 25.0%" in outcome.out and "XYZZY" in outcome.err


GRAMMARS = {
    "DEC_CFG_GRAMMAR": "#JSGF V1.0;\ngrammar g;\npublic <a> = DIAL (ZERO | ONE | FIVE)+ PLEASE;\n",
    "DEC_CFG_FSG": "FSG_BEGIN g\nNUM_STATES 3\nSTART_STATE 0\nFINAL_STATE 2\n"
    + "TRANSITION 0 1 1 DIAL\n"
    + "".join(f"TRANSITION 1 1 0.25 {word}\n" for word in ("ZERO", "ONE", "FIVE"))
    + "TRANSITION 1 2 0.25 PLEASE\nFSG_END\n",
}


@pytest.mark.parametrize("variable", GRAMMARS)
def test_a_grammar_is_used_in_place_of_the_language_model(trained, variable):
    (trained / "etc/grammar").write_text(GRAMMARS[variable])
    trained.set(**{variable: "etc/grammar"}).run()
    matches = trained.lines("result/demo.match")
    assert matches[0].startswith("DIAL ZERO ZERO ONE FIVE PLEASE (awb_test_001 -")
    assert not any("SAVE" in line for line in matches)


def test_each_cause_of_unknown_test_words_is_named(trained):
    trained.edit("etc/demo.lm", "DIAL", "dial", -1)
    trained.edit("etc/demo.lm", "ZERO", "NOUGHT", -1)
    trained.edit("etc/demo_test.transcription", "ONE", "XYZZY")
    message = trained.run().err
    assert "matched without regard to letter case (1): dial as DIAL" in message
    assert (
        "etc/demo.lm: words that are not in the dictionary cannot be recognised (1): NOUGHT"
        in message
    )
    assert "not in etc/demo.lm cannot be recognised (1): ZERO" in message
    assert "not in the dictionary cannot be recognised (1): XYZZY" in message


def test_a_legacy_encoding_is_named_and_still_trains_and_tests(trained):
    before = error_rate(trained.run())
    for name in "demo.dic", "demo.lm", "demo_train.transcription", "demo_test.transcription":
        path = trained / "etc" / name
        path.write_bytes(path.read_bytes().replace(b"DIAL", b"DI\xc1L"))
    outcome = trained.run()
    assert re.search(r"demo.dic:\d+: DI\\xc1L is not UTF-8", outcome.err)
    assert error_rate(outcome) == before


def test_a_frame_range_is_decoded_alone(trained):
    name = trained.lines("etc/demo_test.fileids")[0]
    trained.write_lines("etc/demo_test.fileids", [f"{name} 0 9999 whole", f"{name} 0 80 start"])
    trained.write_lines("etc/demo_test.transcription", ["DIAL (whole)", "DIAL (start)"])
    trained.run()
    whole, start = (line.split()[:-2] for line in trained.lines("result/demo.match"))
    assert whole[-1] == "PLEASE" and start[0] == "DIAL" and len(start) < len(whole)


def test_a_feat_params_as_short_as_stocks_is_completed_from_the_project(project):
    telephone = {"CFG_WAVFILE_SRATE": 8000, "CFG_NUM_FILT": 15, "CFG_HI_FILT": 3500}
    project.set(**telephone, CFG_VECTOR_LENGTH=12).run()
    complete, pairs = project.lines("result/demo.match"), project.feat_params()
    kept = "lowerf upperf nfilt transform lifter feat agc cmn varnorm"
    short = [f"-{name} {pairs[f'-{name}']}" for name in kept.split()]
    project.write_lines(project.model / "feat.params", short)
    outcome = project.run("-s", "decode")
    assert "lacks -samprate 8000 and -ncep 12 and -remove_noise yes" in outcome.err
    assert work_done(outcome) and project.lines("result/demo.match") == complete
    assert project.lines(project.model / "feat.params") == short


def test_features_are_decoded_if_there_is_no_audio_or_the_test_has_its_own(trained):
    by_audio = error_rate(trained.run())
    audio = {"c": trained / "etc/demo_test.fileids", "di": trained / "wav", "ei": "wav"}
    ours("sphinx_fe", **audio, mswav=True, do=trained / "own", eo="mfc", **FRONT_END)
    outcome = trained.set(DEC_CFG_FEATFILES_DIR="own").run("-s", "decode")
    assert "decodes the features in own" in outcome.err and error_rate(outcome) == by_audio
    shutil.copytree(trained / "own", trained / "feat", dirs_exist_ok=True)
    (trained / "wav").unlink()
    outcome = trained.set(DEC_CFG_FEATFILES_DIR="feat").run("-s", "decode,mllr_adapt")
    assert "decodes the features in feat" in outcome.err and error_rate(outcome) == by_audio
    assert error_rate(outcome, "Word error rate with MLLR") <= by_audio + 2


def test_no_setting_of_the_test_is_ignored_in_silence(trained, stock):
    usual = stock.path("sphinx_train.cfg").read_text().partition("$DEC_CFG_VERBOSE")
    trained.edit(
        "etc/sphinx_train.cfg",
        "$CFG_DONE",
        "".join(usual[1:]).partition("$CFG_DONE")[0] + "$CFG_DONE",
    )
    assert "no effect" not in trained.run("-s", "decode").err
    changed = {"ALIGN": "sclite", "CMN": "none", "SVSPEC": "0-38", "FILLERDICT": "other"}
    changed |= {"DICTIONARY": "absent", "BEAM": "1e-60", "EXTRA_ARGS": "-nfilt 40"}
    message = trained.set(**{f"DEC_CFG_{k}": v for k, v in changed.items()}).run("-s", "decode").err
    assert set(re.findall(r"cfg:\d+: \$DEC_CFG_(\w+) has no effect", message)) == set(changed)

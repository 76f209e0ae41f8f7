import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
import soundfile
import soxr
from pocketsphinx import Decoder, NGramModel

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import InputError
from pstrain.formats.features import mfc
from pstrain.model import AcousticModel

JSGF = "#JSGF V1.0;\ngrammar g;\npublic <a> = DIAL (ZERO | ONE | FIVE)+ PLEASE;\n"
FSG = (
    "FSG_BEGIN g\nNUM_STATES 3\nSTART_STATE 0\nFINAL_STATE 2\nTRANSITION 0 1 1 DIAL\n"
    + "".join(f"TRANSITION 1 1 0.25 {word}\n" for word in ("ZERO", "ONE", "FIVE"))
    + "TRANSITION 1 2 0.25 PLEASE\nFSG_END\n"
)
FIRST_TEXT = "DIAL ZERO ZERO ONE FIVE PLEASE"


def workers():
    children = (c for c in psutil.Process().children() if c.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if child.cmdline()[-4:-3] == ["--process-name"]]


def python(script, *arguments, **options):
    start = "import os, sys, soundfile\nfrom pstrain.decoding.recognizer import Recognizer\n"
    command = [sys.executable, "-c", start + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_results_depend_on_neither_the_workers_nor_the_order(package, utterances):
    alone = Recognizer(package, jobs=1).transcribe_all(utterances)
    assert all(words and score < 0 for words, score, _ in alone)
    assert Recognizer(package, jobs=3).transcribe_all(utterances[::-1]) == alone[::-1]


def test_arrays_of_any_form_are_recognised_by_one_worker(package, utterances, speech):
    samples, rate = speech
    with Recognizer(package) as recognizer:
        started, result = workers(), recognizer.transcribe(samples, rate)
        assert (result.text, result.words) == (FIRST_TEXT, tuple(FIRST_TEXT.split()))
        assert recognizer.transcribe((samples * 32768).astype(np.int16), rate) == result
        stereo = np.stack([soxr.resample(samples, rate, 44100)] * 2, axis=1)
        assert recognizer.transcribe(stereo, 44100).text == FIRST_TEXT
        assert recognizer.transcribe([], rate).words == ()
        assert recognizer.transcribe_all(utterances[:1]) == [result]
        start = recognizer.transcribe_all([replace(utterances[0], span=(0, 0.8))])[0]
        assert len(start.words) < len(result.words)
        assert len(started) == 1 and workers() == started


def test_en_us_needs_no_other_argument_no_main_guard_and_prints_nothing(utterances, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, sys, soundfile\n"
        "from pstrain.decoding.recognizer import Recognizer\n"
        "before = dict(os.environ), sys.stdout, os.getcwd()\n"
        "recognizer = Recognizer('en-us')\n"
        "print(recognizer.transcribe(*soundfile.read(sys.argv[1])).text)\n"
        "assert before == (dict(os.environ), sys.stdout, os.getcwd())\n"
    )
    command = [sys.executable, script, utterances[0].audio]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("\n") == 1 and "one five" in done.stdout


def test_a_worker_of_the_callers_own_pool_can_recognise(package, utterances):
    done = python(
        "import multiprocessing\n"
        "def text(path): return Recognizer(sys.argv[1]).transcribe(*soundfile.read(path)).text\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(*pool.map(text, sys.argv[2:]))",
        package,
        utterances[0].audio,
    )
    assert done.stdout == f"{FIRST_TEXT}\n", done.stderr


def test_parameters_changed_in_memory_are_used(package, speech):
    model = AcousticModel.load(package)
    recognizer, means = Recognizer(model), model.means.copy()
    before = recognizer.transcribe(*speech)
    model.means[:] = means[::-1]
    assert recognizer.transcribe(*speech).text != before.text
    model.means = means
    assert recognizer.transcribe(*speech) == before


@pytest.mark.parametrize("ending", ["close", "collect"])
def test_no_worker_or_file_is_left(package, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gc.collect()
    model = AcousticModel.load(package)
    model.means += 0.1
    recognizer = Recognizer(model, jobs=2)
    started = workers()
    assert len(started) == 2 and list(tmp_path.iterdir())
    if ending == "close":
        recognizer.close()
    else:
        del recognizer
    assert not any(worker.is_running() for worker in started) and not list(tmp_path.iterdir())


def test_workers_end_with_a_killed_parent(package, tmp_path):
    """The output closes, and so the call returns, only when all that the script started is gone."""
    script = "recognizer = Recognizer(sys.argv[1], jobs=2)\nos.kill(os.getpid(), 9)"
    done = python(script, package, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert done.returncode == -signal.SIGKILL


def test_a_killed_worker_is_an_error_and_the_next_call_works(package, utterances):
    gc.collect()
    with Recognizer(package, jobs=2) as recognizer:
        started = workers()
        started[0].kill()
        with pytest.raises(InputError, match="killed by SIGKILL"):
            recognizer.transcribe_all(utterances)
        assert not any(worker.is_running() for worker in started)
        assert recognizer.transcribe_all(utterances[:1])[0].text == FIRST_TEXT


def test_the_decoder_computes_the_trainers_features(project, tmp_path):
    name = project.lines("etc/demo_train.fileids")[0]
    assert project.feat_params()["-remove_noise"] == "yes"
    decoder = Decoder(
        hmm=str(project.model),
        dict=str(project / "etc/demo.dic"),
        lm=str(project / "etc/demo.lm"),
        mfclogdir=str(tmp_path),
    )
    decoder.start_utt()
    samples, _ = soundfile.read(project / f"wav/{name}.wav", dtype="int16")
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    (logged,) = tmp_path.glob("*.mfc")
    trained_on = mfc.read(project / f"feat/{name}.mfc", 13)
    np.testing.assert_allclose(mfc.read(logged, 13), trained_on, rtol=0, atol=2e-3)


@pytest.mark.parametrize("form", ["bin", "bom"])
def test_other_forms_of_a_language_model_give_the_same_words(package, utterances, tmp_path, form):
    arpa, other = package / "training.lm", tmp_path / "other.lm"
    if form == "bom":
        text = arpa.read_text()
        other.write_text(text[text.index("\\data\\") :], "utf-8-sig", newline="\r\n")
    else:
        NGramModel.readfile(str(arpa)).write(str(other), NGramModel.str_to_type(form))
    expected, results = (
        Recognizer(package, lm=lm).transcribe_all(utterances[:3]) for lm in (arpa, other)
    )
    assert [result.words for result in results] == [result.words for result in expected]


@pytest.mark.parametrize("text", [JSGF, FSG], ids=["jsgf", "fsg"])
def test_a_grammar_may_have_a_byte_order_mark(package, utterances, tmp_path, text):
    (tmp_path / "grammar").write_text(text, "utf-8-sig", newline="\r\n")
    results = Recognizer(package, grammar=tmp_path / "grammar").transcribe_all(utterances)
    assert results[0].text == FIRST_TEXT
    assert {word for result in results for word in result.words} <= {*FIRST_TEXT.split()}


@pytest.mark.parametrize("fourth", ["<UNK>", "DIAL"])
def test_words_that_the_language_model_lacks_are_found(package, tmp_path, fourth):
    unigrams = f"-0.5 </s> 0\n-99 <s> 0\n-0.5 OPEN 0\n-0.5 {fourth} 0\n"
    (tmp_path / "lm").write_text(f"\\data\\\nngram 1=4\n\n\\1-grams:\n{unigrams}\n\\end\\\n")
    recognizer = Recognizer(package, lm=tmp_path / "lm")
    assert recognizer.not_in_lm(["OPEN", "SAVE", "XYZZY"]) == {"SAVE", "XYZZY"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"jobs": 0}, "jobs takes"),
        ({"jobs": "2"}, "jobs takes"),
        ({"dictionary": 3}, "takes .*a path"),
        ({"lm": 3}, "takes .*a path"),
        ({"lm": "absent"}, "absent: there is no such"),
        ({"lm": "broken"}, "broken: is not an ARPA"),
        ({"lm": "broken", "grammar": "broken"}, "only one of"),
        ({"grammar": "absent"}, "absent: No such file"),
        ({"grammar": "broken"}, "syntax error"),
        ({"grammar": "unknown"}, "unknown:3: XYZZY is not in the dictionary"),
        ({"options": {"colour": 1}}, "colour"),
        ({"options": {"bestpth": False}}, "did you mean bestpath"),
        ({"options": {"bestpath": "perhaps"}}, "bestpath takes True or False"),
        ({"options": {"topn": 2.5}}, "topn takes a whole number"),
        ({"options": {"topn": 0}}, "topn takes a number of 1 or more"),
        ({"options": {"lw": True}}, "lw takes a number"),
        ({"options": {"lw": float("nan")}}, "lw takes a number"),
        ({"options": {"beam": 48}}, "beam takes a probability"),
        ({"options": {"cmn": "yes"}}, "cmn takes one of"),
        ({"options": {"lmctl": "a.gz"}}, "give the argument lm"),
        ({"options": "-lw 7"}, "options must"),
    ],
)
def test_bad_arguments_are_refused_in_silence(
    package, tmp_path, monkeypatch, capfd, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken").write_text(JSGF.replace(")", " ]"))
    (tmp_path / "unknown").write_text(JSGF.replace("ONE", "XYZZY"))
    with pytest.raises(InputError, match=message):
        Recognizer(package, **arguments)
    assert capfd.readouterr() == ("", "")


def test_bad_audio_is_refused(package, speech):
    with Recognizer(package) as recognizer:
        for samples, rate in ([np.nan] * 99, 16000), (speech[0], 0), ("a.wav", 16000):
            with pytest.raises(InputError):
                recognizer.transcribe(samples, rate)
        with pytest.raises(InputError, match="takes a Corpus"):
            recognizer.transcribe_all(speech)


def test_the_english_language_model_is_no_default_for_other_words(project):
    with pytest.raises(InputError, match="give lm or grammar"):
        Recognizer(project.model, project / "etc/demo.dic")


@pytest.mark.parametrize("off", [np.False_, "no"])
def test_an_option_that_is_off_is_off(package, speech, off):
    with Recognizer(package, options={"bestpath": off, "-topn": "4"}) as recognizer:
        result = recognizer.transcribe(*speech)
    decoder = Decoder(
        hmm=str(package),
        dict=str(package / "dictionary.dict"),
        lm=str(package / "training.lm"),
        bestpath=False,
    )
    decoder.start_utt()
    decoder.process_raw((speech[0] * 32768).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    assert result.score == decoder.logmath.log(decoder.hyp().score)


def test_the_lattice_pass_changes_the_score(package, speech):
    on, off = (
        Recognizer(package, options={"bestpath": value}).transcribe(*speech)
        for value in (True, False)
    )
    assert on.score != off.score


@pytest.mark.parametrize("event", ["absent audio", "fatal file", "interrupt", "close", "new means"])
def test_another_threads_call_survives(package, utterances, tmp_path, event):
    model = AcousticModel.load(package)
    has_begun, may_go_on = threading.Event(), threading.Event()

    def pause(n_done):
        has_begun.set()
        may_go_on.wait(60)

    class Late(Utterance):
        def samples(self, rate):
            may_go_on.wait(60)
            return super().samples(rate)

    def interrupt(n_done):
        raise KeyboardInterrupt

    with Recognizer(model) as recognizer, ThreadPoolExecutor(1) as threads:
        both = [utterances[0], Late("late", utterances[0].audio)]
        other = threads.submit(recognizer.transcribe_all, both, progress=pause)
        assert has_begun.wait(60)
        if event == "absent audio":
            with pytest.raises(InputError, match="absent"):
                recognizer.transcribe_all([Utterance("a", tmp_path / "absent.wav")])
        elif event == "fatal file":
            (tmp_path / "mllr").write_text("1\n1\n2\n")
            with pytest.raises(InputError, match="the decoder"):
                recognizer.transcribe_all(utterances[:1], lambda _: {"mllr": tmp_path / "mllr"})
        elif event == "interrupt":
            with pytest.raises(KeyboardInterrupt):
                recognizer.transcribe_all(utterances, progress=interrupt)
        elif event == "close":
            recognizer.close()
        else:
            model.means[:] = model.means[::-1]
            assert recognizer.transcribe_all(utterances[:1])[0].text != FIRST_TEXT
        may_go_on.set()
        assert [result.text for result in other.result()] == [FIRST_TEXT] * 2

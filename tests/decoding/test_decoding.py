import classic_projects
import numpy as np
import pytest
import soundfile
from pocketsphinx import Decoder, NGramModel

from pstrain.decoding.recognizer import DecoderSearch, Excerpt, Recognizer
from pstrain.errors import InputError
from pstrain.formats import mfc
from pstrain.text import lexicon


@pytest.fixture(scope="module")
def project(once):
    return classic_projects.trained_project(once)


@pytest.fixture(scope="module")
def recordings(project):
    return [Excerpt(project / f"wav/{n}.wav") for n in project.lines("etc/demo_test.fileids")]


def decoders(project, search=None, n_worker=1):
    words = lexicon.load(project / "etc/demo.dic", project / "etc/demo.filler")
    return Recognizer(
        project.model, words, search or DecoderSearch("lm", project / "etc/demo.lm"), n_worker
    )


def decode(project, recordings, search=None, n_worker=1):
    with decoders(project, search, n_worker) as pool:
        return list(pool.decode(recordings))


def test_results_depend_on_neither_the_workers_nor_the_order(project, recordings):
    alone = decode(project, recordings)
    assert all(words and score < 0 for words, score in alone)
    assert decode(project, recordings[::-1], n_worker=3) == alone[::-1]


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
def test_other_forms_of_a_language_model_give_the_same_words(project, recordings, tmp_path, form):
    arpa, other = project / "etc/demo.lm", tmp_path / "other.lm"
    if form == "bom":
        text = arpa.read_text()
        other.write_text(text[text.index("\\data\\") :], "utf-8-sig", newline="\r\n")
    else:
        NGramModel.readfile(str(arpa)).write(str(other), NGramModel.str_to_type(form))
    expected = [words for words, _ in decode(project, recordings[:3])]
    assert [
        words for words, _ in decode(project, recordings[:3], DecoderSearch("lm", other))
    ] == expected


def test_frame_ranges_and_empty_audio(project, recordings, tmp_path):
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 16000)
    listed = [recordings[0], recordings[0]._replace(last=80), Excerpt(tmp_path / "empty.wav")]
    whole, start, empty = decode(project, listed)
    assert len(whole.words) > len(start.words) and empty.words == ()


@pytest.mark.parametrize("fourth", ["<UNK>", "DIAL"])
def test_words_that_the_decoder_cannot_give_are_found(project, tmp_path, fourth):
    unigrams = f"-0.5 </s> 0\n-99 <s> 0\n-0.5 OPEN 0\n-0.5 {fourth} 0\n"
    (tmp_path / "lm").write_text(f"\\data\\\nngram 1=4\n\n\\1-grams:\n{unigrams}\n\\end\\\n")
    with decoders(project, DecoderSearch("lm", tmp_path / "lm")) as pool:
        assert pool.unknown(["OPEN", "SAVE", "XYZZY"]) == {"SAVE", "XYZZY"}


def test_a_killed_worker_is_an_error_and_the_others_are_ended(project, recordings):
    with pytest.raises(InputError, match="killed by signal 9"), decoders(project, None, 2) as pool:
        results = pool.decode(recordings)
        workers = [pool._idle.get() for _ in range(2)]
        for worker in workers:
            pool._idle.put(worker)
        workers[0]._process.kill()
        list(results)
    assert all(worker._process.poll() is not None for worker in workers)

from importlib import resources
from pathlib import Path

import jiwer
import pocketsphinx

from pstrain.corpus import file_lists
from pstrain.formats.audio import audio_file


def part(demo_corpus, name):
    return file_lists.read(
        *(demo_corpus / f"etc/demo_{name}.{end}" for end in ("fileids", "transcription"))
    )


def test_it_is_small_enough_to_ship():
    folder = Path(str(resources.files("pstrain.etc") / "demo"))
    assert 0 < sum(path.stat().st_size for path in folder.rglob("*.*")) <= 3_000_000


def test_it_unpacks_to_mono_wav_with_test_sentences_that_training_lacks(demo_corpus):
    train, test = part(demo_corpus, "train"), part(demo_corpus, "test")
    paths = [demo_corpus / f"wav/{each.entry.name}.wav" for each in train + test]
    assert set(map(audio_file.signature, paths)) == {"WAV"}
    headers = list(map(audio_file.info, paths))
    assert {header[:2] for header in headers} == {(16000, 1)}
    assert sum(header.seconds for header in headers) > 12 * 60
    assert not {each.words[1:-1] for each in train} & {each.words for each in test}


def test_audio_text_dictionary_and_language_model_agree(demo_corpus):
    decoder = pocketsphinx.Decoder(
        lm=f"{demo_corpus}/etc/demo.lm", dict=f"{demo_corpus}/etc/demo.dic"
    )
    sample, heard = part(demo_corpus, "test")[:8], []
    for each in sample:
        samples = audio_file.read(demo_corpus / f"wav/{each.entry.name}.wav").samples
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()
        heard.append(decoder.hyp().hypstr)
    assert jiwer.wer([" ".join(each.words) for each in sample], heard) < 0.1

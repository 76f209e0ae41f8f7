"""Decode with PocketSphinx itself, as a user of a trained model would."""

import itertools

import pocketsphinx
import soundfile


def hypotheses(model, recordings, **options):
    """Return the text that PocketSphinx recognises in each recording."""
    options = {name: str(value) for name, value in options.items()}
    decoder, texts = pocketsphinx.Decoder(hmm=str(model), loglevel="FATAL", **options), []
    for path in recordings:
        decoder.start_utt()
        decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
        decoder.end_utt()
        texts.append(decoder.hyp().hypstr if decoder.hyp() else "")
    return texts


def live(model, samples):
    """Return the text that a packaged model hears in pieces of 100 ms, having heard no others."""
    paths = {"hmm": model, "dict": model / "dictionary.dict", "lm": model / "training.lm"}
    decoder = pocketsphinx.Decoder(loglevel="FATAL", **{k: str(v) for k, v in paths.items()})
    data = samples.round().clip(-32768, 32767).astype("<i2").tobytes()
    decoder.start_utt()
    for start in range(0, len(data), 3200):
        decoder.process_raw(data[start : start + 3200])
    decoder.end_utt()
    return decoder.hyp().hypstr if decoder.hyp() else ""


def new_sentences(demo):
    """Return three of the demo corpus's test recordings, whose sentences no model is trained on.

    They are of a voice that even the smallest models recognise without an error.
    """
    lines = (demo / "etc/demo_test.transcription").read_text().splitlines()
    pairs = (line.removesuffix(")").split(" (") for line in lines if "(awb_" in line)
    return {demo / f"wav/awb/{name}.wav": text for text, name in itertools.islice(pairs, 3)}


def assert_recognises_new_sentences(model, demo):
    """The language model is a bigram model, which allows any sequence of the corpus's 58 words."""
    texts = new_sentences(demo)
    recognised = hypotheses(model, texts, dict=demo / "etc/demo.dic", lm=demo / "etc/demo.lm")
    assert recognised == list(texts.values()), f"{model} gave {recognised}"

"""align, segment and adapt with a dictionary whose phones are not the model's."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest
import soundfile

import pstrain
from pstrain.formats.text import dictionary
from pstrain.text.phones.similarity import ARPABET_SOUNDS

IPA = {phone: sounds.split()[0] for phone, sounds in ARPABET_SOUNDS.items()}


def respell(corpus, symbol_of):
    """Rewrite the phones of a corpus's dictionary, and return each word's pronunciations."""
    entries = dictionary.read(corpus.dictionary)
    entries = [entry._replace(phones=tuple(map(symbol_of, entry.phones))) for entry in entries]
    dictionary.write(corpus.dictionary, entries)
    return dictionary.by_word(entries)


def mapped(path):
    return {entry.word: " ".join(entry.phones) for entry in dictionary.read(path)}


def test_czech_is_aligned_from_a_minute_of_speech(corpora):
    etc = corpora / "czech/etc"
    truth = defaultdict(list)
    for row in csv.DictReader((etc / "phone_times.tsv").read_text().splitlines(), delimiter="\t"):
        truth[row["utterance"]].append(int(row["start_ms"]))
    corpus = pstrain.Corpus.read(corpora / "czech", etc / "text.txt")[1::26]
    result = pstrain.align("en-us", corpus=corpus, dictionary=etc / "czech.ipa.dic")
    errors = [
        abs(phone.start_ms - true_ms)
        for each in result.utterances
        for phone, true_ms in list(zip(each.phones, truth[each.id], strict=True))[1:]
    ]
    assert len(result.utterances) == len(corpus) and np.mean(np.less_equal(errors, 25)) > 0.85


def test_odd_symbols_each_get_an_interval(corpus, tmp_path):
    odd = {"T": "ǃ", "K": "kʼ", "AH": "ə̃˥˩", "N": "\uf170", "IY": "i\u0301", "R": "ː", "D": "ⁿd"}
    words = respell(corpus, (IPA | odd).get)
    outcome = corpus.command("align", "en-us", "--output", tmp_path / "out.json")
    assert outcome.status == 0 and "were mapped" in outcome.err and "join each" in outcome.err
    for line in (tmp_path / "out.json").read_text().splitlines():
        for word in json.loads(line)["words"]:
            assert tuple(phone["phone"] for phone in word["phones"]) in words[word["word"]]
            assert all(phone["start_ms"] < phone["end_ms"] for phone in word["phones"])
    assert mapped(tmp_path / "out.phone_map.txt")["kʼ"] == "K"


def test_the_speech_chooses_the_value_of_a_letter(make_corpus, tmp_path):
    corpus = make_corpus(12)
    respell(corpus, (IPA | {"S": "c"}).get)
    corpus.command("segment", "en-us", "--output", tmp_path / "out")
    assert mapped(tmp_path / "out/phone_map.txt")["c"] == "S"
    assert len((tmp_path / "out/metadata.csv").read_text().splitlines()) > 10


def test_a_corrected_map_is_obeyed_and_kept(corpus, tmp_path):
    respell(corpus, IPA.get)
    out = tmp_path / "out"
    corpus.command("align", "en-us", "--output", out)
    edited = (out / "phone_map.txt").read_text().replace("\ns\tS", "\ns\tSH")
    (out / "phone_map.txt").write_text(edited)
    for folder in out, tmp_path / "other":
        corpus.command("align", "en-us", "--output", folder, "--phone-map", out / "phone_map.txt")
    assert (out / "phone_map.txt").read_text() == edited
    assert mapped(tmp_path / "other/phone_map.txt")["s"] == "SH"


def test_a_wrong_dictionary_is_refused(corpus, tmp_path):
    respell(corpus, str.lower)
    outcome = corpus.command("align", "en-us", "--output", tmp_path / "out")
    assert outcome.status == 1 and "case-sensitive" in outcome.err and "--phone-map" in outcome.err


def test_a_wrong_sentence_gets_no_times_after_adapting(make_corpus):
    corpus = make_corpus(8)
    name = next(iter(corpus.texts))
    corpus.say(**{name: "a quiet zebra should have jumped over those huge boxes"})
    worst = pstrain.align("en-us", **corpus.arguments | {"dictionary": "letters"}).worst_first()[0]
    assert worst.id == name and not worst.phones


def test_adapt_on_request_keeps_the_phones_and_changes_their_times(corpus):
    plain, adapted = (
        pstrain.align("en-us", **corpus.arguments, adapt=adapt).utterances
        for adapt in (False, True)
    )
    assert [x.phone for x in adapted[0].phones] == [x.phone for x in plain[0].phones]
    assert adapted[0].phones != plain[0].phones


def test_adapt_saves_a_model_of_the_users_phones(make_corpus, tmp_path):
    corpus = make_corpus(20, "rms", "train")
    respell(corpus, IPA.get)
    (tmp_path / "map").write_text("s S\nz S\n")
    pstrain.adapt(
        "en-us", **corpus.arguments, output=tmp_path / "m", method="map", phone_map=tmp_path / "map"
    )
    model = pstrain.AcousticModel.load(tmp_path / "m")
    assert model.is_mapped and "S" not in model.phones and model.suits(model.entries(), 1)
    s, z = (model.means[model.phones.index(phone)] for phone in "sz")
    assert np.abs(s - z).max() > 1
    text = next(iter(corpus.texts.values()))
    pstrain.lm(corpus.text, dictionary=corpus.dictionary, output=tmp_path / "a.lm")
    with pstrain.Recognizer(model, lm=tmp_path / "a.lm") as recognizer:
        (heard,) = recognizer.transcribe_all(pstrain.Corpus.read(corpus.audio, corpus.text)[:1])
    assert " ".join(heard.words) in text and heard.words


def test_a_saved_model_takes_a_phone_that_it_never_heard(corpus, tmp_path):
    respell(corpus, IPA.get)
    pstrain.adapt("en-us", **corpus.arguments, output=tmp_path / "m")
    respell(corpus, lambda phone: "ʂ" if phone == "s" else phone)
    result = pstrain.align(tmp_path / "m", **corpus.arguments)
    assert not result.skipped
    assert "ʂ" in {phone.phone for each in result.utterances for phone in each.phones}


def test_a_text_in_ipa_without_a_dictionary_gets_advice(corpus, caplog):
    corpus.text.write_text("".join(f"{name} ʃʊʔ\n" for name in corpus.texts))
    with pytest.raises(pstrain.InputError):
        pstrain.align("en-us", audio=corpus.audio, transcription=corpus.text)
    assert "give --dictionary letters" in caplog.text


def test_the_summary_says_how_to_time_the_words_that_were_not_found(corpus, tmp_path):
    first, *others = corpus.text.read_text().splitlines()
    corpus.text.write_text("\n".join([f"{first} hippopotamus refrigerator", *others]))
    options = "--dictionary", "en-us", "--output", tmp_path / "out"
    assert "--exact-text" in corpus.command("align", "en-us", *options).out
    assert "--exact-text" not in corpus.command("align", "en-us", *options, "--exact-text").out


def test_telephone_speech_is_aligned_and_adapted_to(corpus, tmp_path):
    respell(corpus, IPA.get)
    for path in corpus.audio.rglob("*.wav"):
        samples, rate = soundfile.read(path)
        soundfile.write(path, samples[::2], rate // 2)
    pstrain.adapt("en-us", **corpus.arguments, output=tmp_path / "m")
    for model in "en-us", tmp_path / "m":
        result = pstrain.align(model, **corpus.arguments)
        words = [word for each in result.utterances for word in each.words]
        assert not result.skipped and np.mean([bool(word.phones) for word in words]) > 0.9

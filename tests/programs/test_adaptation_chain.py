"""The usual chain of programs, on PocketSphinx's English model as it ships."""

import re
import shutil

import pocketsphinx
import soundfile
from model_files import EN_US
from support import model_flags, ours

FEATURES = {"feat": "1s_c_d_dd", "svspec": "0-12/13-25/26-38", "cmn": "current", "agc": "none"}
N_ADAPTING, N_HELD_OUT = 20, 4


def test_adapted_model_fits_other_sentences_better_and_decodes(corpora, tmp_path):
    slt, adapted, feat = corpora / "slt", tmp_path / "adapted", tmp_path / "feat"
    names, texts = (
        (slt / f"etc/slt_train.{kind}").read_text().splitlines()[: N_ADAPTING + N_HELD_OUT]
        for kind in ("fileids", "transcription")
    )
    (tmp_path / "fileids").write_text("\n".join(names))
    (tmp_path / "text").write_text("\n".join(texts))
    for name in names:
        samples, rate = soundfile.read(slt / f"flac/{name}.flac", dtype="int16")
        soundfile.write(tmp_path / f"{name}.wav", samples, rate)
    audio = {"c": tmp_path / "fileids", "di": tmp_path, "ei": "wav", "mswav": True}
    ours("sphinx_fe", argfile=EN_US / "feat.params", **audio, do=feat, eo="mfc")

    def likelihood(model, **part):
        """Run bw, which also leaves its counts in `tmp_path`."""
        corpus = {"ctlfn": tmp_path / "fileids", "lsnfn": tmp_path / "text", "cepdir": feat}
        corpus |= {"dictfn": slt / "etc/slt.dic", **FEATURES, **part}
        outcome = ours("bw", hmmdir=model, ts2cbfn=".ptm.", **corpus, accumdir=tmp_path)
        return float(re.search(r"overall> stats \d+ \S+ (\S+)", outcome.out)[1])

    unadapted = likelihood(EN_US, nskip=N_ADAPTING)
    likelihood(EN_US, runlen=N_ADAPTING)
    shutil.copytree(EN_US, adapted)
    prior, matrix = model_flags(EN_US), tmp_path / "mllr_matrix"
    gaussians = {"meanfn": prior["meanfn"], "varfn": prior["varfn"]}
    ours("mllr_solve", **gaussians, accumdir=tmp_path, outmllrfn=matrix)
    ours("mllr_transform", inmeanfn=prior["meanfn"], mllrmat=matrix, outmeanfn=adapted / "means")
    prior |= {"meanfn": adapted / "means", "mixwfn": EN_US / "sendump", "ts2cbfn": ".ptm."}
    ours(
        "map_adapt",
        **prior,
        moddeffn=EN_US / "mdef",
        accumdir=tmp_path,
        **model_flags(adapted, "map"),
    )
    weights = {"mixwfn": adapted / "mixture_weights", "sendumpfn": adapted / "sendump"}
    ours("mk_s2sendump", moddeffn=adapted / "mdef", **weights)
    assert likelihood(adapted, nskip=N_ADAPTING) > unadapted + 1

    words = {"dict": str(slt / "etc/slt.dic"), "lm": str(slt / "etc/slt.lm")}
    decoder = pocketsphinx.Decoder(hmm=str(adapted), **words, loglevel="FATAL")
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    said = set(texts[-1].split()[1:-2])
    assert len(said & set(decoder.hyp().hypstr.split())) > len(said) / 2

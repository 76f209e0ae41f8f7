"""pstrain alone, on long corpora, a large model and a long utterance. Each is run once."""

import itertools
import wave
from collections.abc import Iterator

from benchmarks.inputs import ENGLISH_DICTIONARY
from benchmarks.projects import FRONT_END, Corpus
from benchmarks.report import Result
from benchmarks.timing import OURS, timed


def hours(corpus: Corpus) -> Iterator[Result]:
    for length in 1, 10, 100:
        ids = list(itertools.islice(itertools.cycle(corpus.ids), corpus.count_for(length)))
        corpus.write_lists(lists := corpus.scratch / "long", ids)
        cost = timed([OURS / "bw", *corpus.bw_flags("cd_cont_200", lists)], corpus.trained)
        yield Result(f"One bw pass, 8 Gaussians, {length} h", cost)
    yield Result("Classic recipe, 10 h", corpus.train(corpus.project(OURS, corpus.count_for(10))))


def large(corpus: Corpus) -> Iterator[Result]:
    sizes = {"N_TIED_STATES": 5000, "FINAL_NUM_DENSITIES": 32, "MAX_ITERATIONS": 3}
    folder = corpus.project(OURS, corpus.count_for(10), **sizes)
    dictionary = folder / f"etc/{corpus.name}.dic"
    phones = set(dictionary.with_suffix(".phone").read_text().split())
    entries = {}
    for path in ENGLISH_DICTIONARY, dictionary:
        for word, *spoken in map(str.split, path.read_text().splitlines()):
            if phones.issuperset(spoken):
                entries[word] = " ".join(spoken)
    dictionary.write_text("".join(f"{word} {spoken}\n" for word, spoken in entries.items()))
    title = f"Recipe, 10 h, {len(entries):,} words, 5,000 senones, 32 Gaussians, 3 passes a size"
    yield Result(title, corpus.train(folder, "Large model"))


def utterance(corpus: Corpus) -> Iterator[Result]:
    folder, chosen = corpus.trained, range(corpus.count_for(0.5))
    with wave.open(str(folder / "long.wav"), "wb") as joined:
        for number in chosen:
            name = corpus.ids[number % len(corpus.ids)]
            with wave.open(str(corpus.source / f"wav/{name}.wav")) as sound:
                if not number:
                    joined.setparams(sound.getparams())
                joined.writeframes(sound.readframes(sound.getnframes()))
    texts = (corpus.texts[number % len(corpus.texts)].rpartition("(")[0] for number in chosen)
    (folder / "long.transcription").write_text(f"{''.join(texts)}(long)\n")
    (folder / "long.fileids").write_text("long\n")
    timed([OURS / "sphinx_fe", *FRONT_END, "-i", "long.wav", "-o", "feat/long.mfc"], folder)
    flags = corpus.bw_flags("cd_cont_200", folder / "long")
    yield Result("One bw pass, one utterance of 30 min", timed([OURS / "bw", *flags], folder))
    align = (
        f"-hmm model_parameters/{corpus.name}.cd_cont_200 -dict etc/{corpus.name}.dic -cepdir feat "
        "-ctl long.fileids -insent long.transcription -wdsegdir ."
    )
    yield Result("sphinx3_align, the same", timed([OURS / "sphinx3_align", *align.split()], folder))


ROWS = {"hours": hours, "large": large, "utterance": utterance}

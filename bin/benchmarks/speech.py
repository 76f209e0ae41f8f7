"""Benchmarks of the subcommands that use a model, and of the Python API.

The speech must be English, with words that PocketSphinx's dictionary has.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import SCRIPTS, Bench, Peer
from benchmarks.inputs import (
    ENGLISH,
    ENGLISH_DICTIONARY,
    Inputs,
    corpus_options,
    english_words,
    length,
    write_lines,
)
from benchmarks.projects import FRONT_END, PTM_FLAGS, convert_english
from benchmarks.report import Result
from benchmarks.timing import OURS, stock, timed

# The scripts in SCRIPTS call a library in the plainest way. PEERS runs in the peers' Python.
API = "python", SCRIPTS / "api.py"
PEERS = "python", SCRIPTS / "peers.py"


def _sized_clips(bench: Bench, inputs: Inputs, seconds: int) -> Iterator[tuple[str, Path]]:
    """Yield the length and the folder of a corpus for each size. `seconds` is the small size."""
    for scale in bench.scales:
        yield length(seconds * scale), inputs.clips(seconds * scale)


def _pocketsphinx(*words: object) -> Peer:
    return Peer("PocketSphinx", [[*PEERS, *words]])


def align(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for size, clips in _sized_clips(bench, inputs, 60):
        command = ["pstrain", "align", "en-us", *corpus_options(clips), "--output", "aligned"]
        yield bench.compare(f"`align`, {size}", command, _pocketsphinx("align", clips))


def _in_one_file(
    bench: Bench, inputs: Inputs, job: str, small_seconds: int, output: str
) -> Iterator[Result]:
    """Time the subcommand `job` on one long recording of each size."""
    for scale in bench.scales:
        seconds = small_seconds * scale
        yield bench.compare(
            f"`{job}`, {length(seconds)} in one file",
            ["pstrain", job, "en-us", "--audio", inputs.recording(seconds), f"--output={output}"],
        )


def align_long(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    return _in_one_file(bench, inputs, "align", 4320, "x.jsonl")


def segment(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    return _in_one_file(bench, inputs, "segment", 180, "cut")


def gop(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for size, clips in _sized_clips(bench, inputs, 60):
        command = ["pstrain", "gop", "en-us", *corpus_options(clips), "--output=x.jsonl"]
        yield bench.compare(f"`gop`, {size}", command)


def embedder(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for size, clips in _sized_clips(bench, inputs, 30):
        command = ["pstrain", "gop", "en-us", *corpus_options(clips), "--output=x.jsonl"]
        yield bench.compare(f"`gop --embedder en-us`, {size}", [*command, "--embedder=en-us"])
    for size, clips in _sized_clips(bench, inputs, 30):
        title = f"`PronunciationScorer.score` with the embedder, {size}"
        yield bench.compare(title, [*API, "score-with-embedder", clips])


def adapt(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for size, clips in _sized_clips(bench, inputs, 60):
        command = ["pstrain", "adapt", "en-us", *corpus_options(clips), "--output", "adapted"]
        yield bench.compare(f"`adapt`, {size}", command, _stock_adaptation(inputs, clips))


def _stock_adaptation(inputs: Inputs, clips: Path) -> Peer:
    """One pass of Baum-Welch, then MLLR and MAP, as CMU's tutorial on adaptation does."""
    model = ENGLISH / "en-us"
    converted = inputs.made("en-us", convert_english)
    lines = [line.split(" ", 1) for line in (clips / "text.txt").read_text().splitlines()]
    ids, texts = (converted / f"{clips.name}.{suffix}" for suffix in ("fileids", "transcription"))
    write_lines(ids, (name for name, _ in lines))
    write_lines(texts, (f"<s> {text} </s> ({Path(name).name})" for name, text in lines))
    audio = "-c", ids, "-di", clips / "wav", "-ei", "wav", "-mswav", "yes"
    files = "-moddeffn", converted / "mdef", "-mixwfn", converted / "weights"
    text = "-dictfn", ENGLISH_DICTIONARY, "-ctlfn", ids, "-lsnfn", texts
    counts = "-meanfn", model / "means", "-varfn", model / "variances", "-accumdir", "."
    commands = [
        [stock("sphinx_fe"), *FRONT_END, *audio, "-do", "feat", "-eo", "mfc"],
        [stock("bw"), "-hmmdir", model, *files, *PTM_FLAGS, *text],
        [stock("mllr_solve"), *counts, "-outmllrfn", "mllr"],
        [stock("map_adapt"), *counts, *files, "-ts2cbfn", ".ptm.", "-mapmeanfn", "means"],
    ]
    return Peer("SphinxTrain", commands)


def transcribe(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for size, clips in _sized_clips(bench, inputs, 15):
        command = ["pstrain", "transcribe", "en-us", clips / "wav"]
        yield bench.compare(f"`transcribe`, {size}", command, _pocketsphinx("transcribe", clips))


def encoder(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """Transcribe with a general language model. The acoustic model is trained on ten minutes."""

    def train(folder: Path) -> None:
        options = "--dictionary=en-us", "--encoder=whisper-base", "--test-fraction=0"
        speech = corpus_options(inputs.clips(600))
        timed([OURS / "pstrain", "train", "project", *speech, *options], folder)

    model = inputs.made("encoder", train) / "project/model"
    for size, clips in _sized_clips(bench, inputs, 15):
        peer = None
        if bench.peers:
            whisper = bench.peers.parent / "whisper-base"
            peer = Peer("faster-whisper", [[*PEERS, "whisper", clips, whisper]])
        command = ["pstrain", "transcribe", model, clips / "wav", "--lm=en-us"]
        yield bench.compare(
            f"`transcribe`, whisper-base, {size}", [*command, "--dictionary=en-us"], peer
        )


def grammar(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """Decode the sentence nearest to three seconds, with a loop over its words and many others."""
    spoken = min(inputs.utterances, key=lambda each: abs(each.seconds - 3))
    for scale in bench.scales:
        words = list(dict.fromkeys(spoken.text.split() + english_words()))[: 100 * scale]

        def make(folder: Path, words: list[str] = words) -> None:
            rule = f"public <loop> = ({' | '.join(sorted(words))})+;"
            write_lines(folder / "loop.gram", ["#JSGF V1.0;", "grammar loop;", rule])

        path = inputs.made(f"grammar-{scale}", make) / "loop.gram"
        yield bench.compare(
            f"`transcribe`, a loop of {len(words):,} words, {spoken.seconds:.0f} s",
            ["pstrain", "transcribe", "en-us", spoken.audio, "--grammar", path],
            _pocketsphinx("grammar", spoken.audio, path),
        )


def api(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    """Each script loads a model once, and then makes one call for each utterance."""
    for title, name, seconds, has_peer in (
        ("AcousticModel.features", "features", 60, False),
        ("AcousticModel.log_likelihoods", "log-likelihoods", 15, False),
        ("AcousticModel.align", "align", 30, True),
        ("Recognizer.transcribe", "transcribe", 15, True),
        ("PronunciationScorer.score", "score", 30, False),
        ("Corpus.validate", "validate", 180, False),
    ):
        for size, clips in _sized_clips(bench, inputs, seconds):
            peer = _pocketsphinx(name, clips) if has_peer else None
            yield bench.compare(f"`{title}`, {size}", [*API, name, clips], peer)


ROWS = {
    "align": align,
    "align-long": align_long,
    "segment": segment,
    "adapt": adapt,
    "transcribe": transcribe,
    "encoder": encoder,
    "grammar": grammar,
    "gop": gop,
    "embedder": embedder,
}
API_ROWS = {"api": api}

"""Benchmarks of `pstrain train`, of the subcommands that run its stages, and of the demo."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.inputs import Inputs, corpus_options, length
from benchmarks.report import Result

STAGES = "validate", "split", "features", "build", "test", "package", "report"


def _train(inputs: Inputs, *speech: object) -> list[object]:
    return ["pstrain", "train", "project", *speech, "--dictionary", inputs.dictionary]


def train(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for scale in bench.scales:
        if scale == 1:
            title = inputs.name
            speech = ["--audio", inputs.source / "wav", "--transcription", inputs.transcription]
        else:
            title = f"{inputs.name} x{scale}"
            speech = corpus_options(inputs.copies(scale))
        yield bench.compare(f"`train`, {title}", _train(inputs, *speech))


def mp3(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    def command(suffix: str) -> list[object]:
        return _train(inputs, *corpus_options(inputs.copies(1, suffix), suffix))

    from_wav = replace(bench, other=None).compare("", command("wav"))
    from_mp3 = bench.compare(f"`train`, {inputs.name} as MP3", command("mp3"))
    yield from_mp3._replace(peer_name="pstrain from WAV", peer=from_wav.ours)


def stages(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    for scale in bench.scales:
        seconds = 180 * scale
        speech = *corpus_options(inputs.clips(seconds)), "--dictionary", inputs.dictionary
        commands = [("setup", *speech), *((stage,) for stage in STAGES)]
        yield from bench.compare_steps(
            {f"`{words[0]}`, {length(seconds)}": ["pstrain", *words] for words in commands}
        )


def demo(bench: Bench, _: Inputs) -> Iterator[Result]:
    yield bench.compare("`demo`", ["pstrain", "demo"])


def train_embedder(bench: Bench, inputs: Inputs) -> Iterator[Result]:
    options = "--model", "en-us", "--encoder", "openai/whisper-tiny", "--epochs", 2
    for scale in bench.scales:
        seconds = 60 * scale
        speech = corpus_options(inputs.clips(seconds))
        yield bench.compare(
            f"`train-embedder`, whisper-tiny, 2 epochs, {length(seconds)}",
            ["pstrain", "train-embedder", "embedder", *speech, *options],
        )


ROWS = {
    "train": train,
    "mp3": mp3,
    "stages": stages,
    "demo": demo,
    "train-embedder": train_embedder,
}

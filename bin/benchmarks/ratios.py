"""Benchmarks that time the same work in SphinxTrain and in pstrain."""

import importlib.util
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.projects import FRONT_END, Corpus
from benchmarks.timing import OURS, Cost, median, stock, timed, total

COPIES = 10


class Compared(NamedTuple):
    work: str
    stock: Cost
    ours: Cost

    @property
    def ratio(self) -> float:
        return self.stock.wall / self.ours.wall


def shipped_models() -> Path:
    """The English model and dictionary of the pocketsphinx package, found without loading it."""
    return Path(importlib.util.find_spec("pocketsphinx").origin).parent / "model/en-us"


def _repeated(corpus: Corpus, command: Sequence[object], folder: Path) -> Cost:
    return median(timed(command, folder) for _ in range(corpus.repeats))


def _our_recipe(corpus: Corpus, title: str, **settings: object) -> Cost:
    return median(
        corpus.train(corpus.project(OURS, **settings), title) for _ in range(corpus.repeats)
    )


def recipe(corpus: Corpus) -> Iterator[Compared]:
    title = f"Classic recipe, {corpus.name}"
    yield Compared(title, total(corpus.stock_stages.values()), _our_recipe(corpus, title))


def ptm(corpus: Corpus) -> Iterator[Compared]:
    title, stages = (
        f"PTM recipe, {corpus.name}",
        corpus.perl_recipe(stock("bw").parent, HMM_TYPE=".ptm."),
    )
    yield Compared(title, total(stages.values()), _our_recipe(corpus, title, HMM_TYPE=".ptm."))


def perl(corpus: Corpus) -> Iterator[Compared]:
    costs = corpus.stock_stages.values(), corpus.perl_recipe(OURS).values()
    yield Compared(f"Perl recipe on each set of programs, {corpus.name}", *map(total, costs))


def trees(corpus: Corpus) -> Iterator[Compared]:
    def build() -> Cost:
        (corpus.trained / f"model_architecture/{corpus.name}.tree_questions").unlink()
        for tree in corpus.trained.glob("trees/*.unpruned/*"):
            tree.unlink()
        return timed([OURS / "sphinxtrain", "run", "-s", "buildtrees"], corpus.trained)

    ours = median(build() for _ in range(corpus.repeats))
    yield Compared(
        f"Questions and all trees, {corpus.name}", corpus.stock_stages["40.buildtrees"], ours
    )


def bw(corpus: Corpus) -> Iterator[Compared]:
    corpus.write_lists(lists := corpus.scratch / "repeated", corpus.ids * COPIES)
    for size, model, thread_counts in (
        ("8 Gaussians", "cd_cont_200", (1, 2)),
        ("1 Gaussian", "cd_cont_200_1", (1,)),
    ):
        flags = corpus.bw_flags(model, lists)
        its = _repeated(corpus, [stock("bw"), *flags], corpus.trained)
        for n in thread_counts:
            ours = _repeated(corpus, [OURS / "bw", *flags, "-nthreads", n], corpus.trained)
            threads = "1 thread" if n == 1 else f"{n} threads"
            yield Compared(f"bw, {size}, {corpus.name} x{COPIES}, {threads}", its, ours)
        if len(thread_counts) > 1:
            command = ["env", "PSTRAIN_VECTOR=portable", OURS / "bw", *flags, "-nthreads", 1]
            ours = _repeated(corpus, command, corpus.trained)
            yield Compared(f"bw, {size}, {corpus.name} x{COPIES}, 1 thread, portable", its, ours)


def en_us(corpus: Corpus) -> Iterator[Compared]:
    """SphinxTrain cannot read a binary mdef or a sendump, so both sides get converted files."""
    model, name = shipped_models() / "en-us", corpus.name
    convert = (
        "import pathlib, sys; from pstrain.formats import mdef, parameters as p; "
        "old, new = pathlib.Path(sys.argv[1]), pathlib.Path(); "
        "mdef.write(new / 'mdef', mdef.read(old / 'mdef')); "
        "p.write_mixw(new / 'weights', p.read_mixw(old / 'sendump'))"
    )
    timed([OURS / "python", "-c", convert, model], corpus.trained)
    flags = (
        "-moddeffn mdef -mixwfn weights -ts2cbfn .ptm. -svspec 0-12/13-25/26-38 -cmn batch "
        f"-dictfn etc/{name}.dic -ctlfn etc/{name}_train.fileids -cepdir feat -accumdir . "
        f"-lsnfn etc/{name}_train.transcription -timing no"
    ).split()
    commands = [stock("bw")], [OURS / "bw", "-nthreads", 1]
    costs = (
        _repeated(corpus, [*each, "-hmmdir", model, *flags], corpus.trained) for each in commands
    )
    yield Compared(f"bw, en-us PTM model, {name}, 1 thread", *costs)


def front_end(corpus: Corpus) -> Iterator[Compared]:
    folder = corpus.project(OURS, COPIES * len(corpus.ids))
    flags = [
        *FRONT_END,
        *f"-c etc/{corpus.name}_train.fileids -di wav -ei wav -eo mfc -mswav yes".split(),
    ]
    costs = (
        median(
            timed([*command, *flags, "-do", f"{side}{n}"], folder) for n in range(corpus.repeats)
        )
        for side, command in enumerate(([stock("sphinx_fe")], [OURS / "sphinx_fe", "-nthreads", 2]))
    )
    yield Compared(f"sphinx_fe, {corpus.name} x{COPIES}, 2 threads", *costs)


ROWS = {
    "recipe": recipe,
    "ptm": ptm,
    "perl": perl,
    "trees": trees,
    "bw": bw,
    "en-us": en_us,
    "front-end": front_end,
}

"""Benchmarks that time the same work in SphinxTrain and in pstrain."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.inputs import ENGLISH
from benchmarks.projects import FRONT_END, PTM_FLAGS, Corpus, convert_english
from benchmarks.report import Result
from benchmarks.timing import OURS, Cost, median, stock, timed, total

COPIES = 10


def _compared(work: str, its: Cost, ours: Cost) -> Result:
    return Result(work, ours, "SphinxTrain", its)


def _repeated(corpus: Corpus, command: Sequence[object], folder: Path) -> Cost:
    return median(timed(command, folder) for _ in range(corpus.repeats))


def _our_recipe(corpus: Corpus, title: str, **settings: object) -> Cost:
    return median(
        corpus.train(corpus.project(OURS, **settings), title) for _ in range(corpus.repeats)
    )


def recipe(corpus: Corpus) -> Iterator[Result]:
    title = f"Classic recipe, {corpus.name}"
    yield _compared(title, total(corpus.stock_stages.values()), _our_recipe(corpus, title))


def avx2(corpus: Corpus) -> Iterator[Result]:
    env = {"PSTRAIN_VECTOR": "avx2"}
    ours = median(corpus.train(corpus.project(OURS), env=env) for _ in range(corpus.repeats))
    title = f"Classic recipe, {corpus.name}, AVX2"
    yield _compared(title, total(corpus.stock_stages.values()), ours)


def ptm(corpus: Corpus) -> Iterator[Result]:
    title, stages = (
        f"PTM recipe, {corpus.name}",
        corpus.perl_recipe(stock("bw").parent, HMM_TYPE=".ptm."),
    )
    yield _compared(title, total(stages.values()), _our_recipe(corpus, title, HMM_TYPE=".ptm."))


def perl(corpus: Corpus) -> Iterator[Result]:
    costs = corpus.stock_stages.values(), corpus.perl_recipe(OURS).values()
    yield _compared(f"Perl recipe on each set of programs, {corpus.name}", *map(total, costs))


def trees(corpus: Corpus) -> Iterator[Result]:
    def build() -> Cost:
        (corpus.trained / f"model_architecture/{corpus.name}.tree_questions").unlink()
        for tree in corpus.trained.glob("trees/*.unpruned/*"):
            tree.unlink()
        return timed([OURS / "sphinxtrain", "run", "-s", "buildtrees"], corpus.trained)

    ours = median(build() for _ in range(corpus.repeats))
    yield _compared(
        f"Questions and all trees, {corpus.name}", corpus.stock_stages["40.buildtrees"], ours
    )


def bw(corpus: Corpus) -> Iterator[Result]:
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
            yield _compared(f"bw, {size}, {corpus.name} x{COPIES}, {threads}", its, ours)
        if len(thread_counts) > 1:
            command = ["env", "PSTRAIN_VECTOR=portable", OURS / "bw", *flags, "-nthreads", 1]
            ours = _repeated(corpus, command, corpus.trained)
            yield _compared(f"bw, {size}, {corpus.name} x{COPIES}, 1 thread, portable", its, ours)


def en_us(corpus: Corpus) -> Iterator[Result]:
    model, name = ENGLISH / "en-us", corpus.name
    convert_english(corpus.trained)
    files = (
        f"-moddeffn mdef -mixwfn weights -dictfn etc/{name}.dic -ctlfn etc/{name}_train.fileids "
        f"-lsnfn etc/{name}_train.transcription"
    )
    flags = [*files.split(), *PTM_FLAGS]
    commands = [stock("bw")], [OURS / "bw", "-nthreads", 1]
    costs = (
        _repeated(corpus, [*each, "-hmmdir", model, *flags], corpus.trained) for each in commands
    )
    yield _compared(f"bw, en-us PTM model, {name}, 1 thread", *costs)


def front_end(corpus: Corpus) -> Iterator[Result]:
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
    yield _compared(f"sphinx_fe, {corpus.name} x{COPIES}, 2 threads", *costs)


ROWS = {
    "recipe": recipe,
    "avx2": avx2,
    "ptm": ptm,
    "perl": perl,
    "trees": trees,
    "bw": bw,
    "en-us": en_us,
    "front-end": front_end,
}

"""Convert many audio files to cepstra in parallel, and skip the ones that are up to date."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from pstrain import parallel
from pstrain.errors import InputError, Kind, as_input_error, some_of
from pstrain.frontend.conversion import Conversion, Notice
from pstrain.frontend.index import Contents, FeatureIndex, FeatureSummary, signature, summarise
from pstrain.reporting import once
from pstrain.reporting.faults import UnusableAudioError

log = logging.getLogger(__name__)

FILES_PER_TASK = 16  # a thread or a worker takes this many at once, which reduces the overhead
VALUES_AT_ONCE = (
    1 << 22
)  # samples; a thread that has read this many converts them before it goes on


class ConversionJob(NamedTuple):
    """One audio file to convert to cepstra, and the path to write them to.

    The paths are strings, since making thousands of Path objects is slow.
    """

    name: str  # as in the control file
    source: str
    target: str


class _Done(NamedTuple):
    contents: Contents
    signatures: bytes  # of the audio file and of the cepstrum file, for the index
    notices: list[Notice]


class _TaskResult(NamedTuple):
    outcomes: list[_Done | InputError]
    warnings: list[InputError]


def convert(
    jobs: Sequence[ConversionJob],
    conversion: Conversion,
    n_threads: int,
    index_path: Path | None = None,
) -> FeatureSummary:
    """Convert audio files to cepstrum files, and return a summary of all the cepstra.

    If some files cannot be used, the others are still converted, and one error then reports all the
    failures. `index_path` names an index of earlier conversions. If it is given, cepstrum files
    that are up to date are not made again.
    """
    index = FeatureIndex(index_path, repr(conversion), conversion.n_out) if index_path else None
    contents = {}
    if index:
        for job in jobs:
            known = index.find(job.name, signature(job.source) + signature(job.target))
            if known:
                contents[job] = known
    due = [job for job in jobs if job not in contents]
    tasks = [due[start : start + FILES_PER_TASK] for start in range(0, len(due), FILES_PER_TASK)]
    converter = _Converter(conversion, signed=index is not None)
    results = list(parallel.spread(_run, converter, tasks, min(n_threads, len(tasks) or 1)))
    with once.gathering():
        for warning in itertools.chain.from_iterable(task.warnings for task in results):
            once.warn(warning)
    in_order = itertools.chain.from_iterable(task.outcomes for task in results)
    outcomes = dict(zip(due, in_order, strict=True))
    done = {job: result for job, result in outcomes.items() if isinstance(result, _Done)}
    failed = {job: result for job, result in outcomes.items() if isinstance(result, InputError)}
    if index and due:
        for job, result in done.items():
            index.add(job.name, result.signatures, result.contents)
        for job in failed:
            if Path(job.target).is_file():  # these cepstra are from an earlier audio file
                Path(job.target).unlink()
        index.save()
    _give_notices(done)
    if failed:
        raise UnusableAudioError(list(failed.values()), len(jobs))
    contents |= {job: result.contents for job, result in done.items()}
    return summarise([contents[job] for job in jobs], conversion.n_out)


class _Converter(NamedTuple):
    """Converts a group of audio files to cepstra, on a thread or on a worker in a cluster."""

    conversion: Conversion
    signed: bool  # whether to record the signatures of the files, for an index

    def run(self, jobs: Sequence[ConversionJob]) -> list[_Done | InputError]:
        """Convert audio files to cepstrum files, and return a result or an error for each.

        Several files are read, then all are analysed, and then all are written. Threads share one
        lock for reading and writing files, and in this way a thread takes it only twice for the
        whole group.
        """
        outcomes: dict[ConversionJob, _Done | InputError] = {}
        waiting = list(reversed(jobs))
        while waiting:
            loaded = {}
            n_value = 0
            is_light = self.conversion.is_light(waiting[-1].source)
            with parallel.handling_files if is_light else nullcontext():
                while waiting and n_value < VALUES_AT_ONCE:
                    job = waiting.pop()
                    with _noting_failure(job, outcomes):
                        # The signature comes first, so that a change during the reading shows.
                        before = self._signature(job.source)
                        sound, notices = self.conversion.read(job.source)
                        loaded[job] = (before, sound, notices)
                        n_value += sound.values.size
            computed = []
            for job, (before, sound, notices) in loaded.items():
                with _noting_failure(job, outcomes):
                    frames, more = self.conversion.compute(sound)
                    computed.append((job, frames, Contents.of(frames), before, notices + more))
            with parallel.handling_files:
                for job, frames, contents, before, notices in computed:
                    self.conversion.write(Path(job.target), frames)
                    after = self._signature(job.target)
                    outcomes[job] = _Done(contents, before + after, notices)
        return [outcomes[job] for job in jobs]

    def _signature(self, path: str) -> bytes:
        return signature(path) if self.signed else b""


def _run(converter: _Converter, jobs: Sequence[ConversionJob]) -> _TaskResult:
    with once.capturing() as warnings:
        return _TaskResult(converter.run(jobs), warnings)


@contextmanager
def _noting_failure(
    job: ConversionJob, outcomes: dict[ConversionJob, _Done | InputError]
) -> Iterator[None]:
    """Catch an input error in the `with` block, and store it as `outcomes[job]`.

    The other files can then still be converted.
    """
    try:
        yield
    except (InputError, OSError) as error:
        fault = as_input_error(error)
        kind = Kind.UNUSABLE_FILE if fault.kind is Kind.OTHER else fault.kind
        source = Path(job.source)
        cause = fault.cause if fault.path == source else str(fault)
        # A new error has no traceback, which would keep the file's audio in memory.
        outcomes[job] = InputError(cause, source, kind=kind)


def _give_notices(done: dict[ConversionJob, _Done]) -> None:
    """Log one warning for each kind of remark on the converted files, such as "resampled".

    The warning gives the number of files that it concerns, and a few of their names.
    """
    for notice in Notice:
        names = [job.name for job, result in done.items() if notice in result.notices]
        if names:
            count = "1 recording" if len(names) == 1 else f"{len(names)} recordings"
            log.warning("%s %s: %s", count, notice.value, some_of(names, 3))

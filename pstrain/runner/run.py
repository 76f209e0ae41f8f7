"""Run steps in a project: reuse finished work, and leave a script of all that was done.

Steps take paths that are joined to the project's folder. Records and the script hold them relative
to it, so they stay true when the project moves.
"""

import contextlib
import logging
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

from pstrain import __version__, files, locks, memo, ownership
from pstrain.calls import blas_controller
from pstrain.errors import InputError, describe
from pstrain.files import read_json, write_json
from pstrain.parallel import usable_cores
from pstrain.runner.fingerprints import Digests, FileSet, Source, digest_of, leaves, relative
from pstrain.runner.journal import Journal
from pstrain.runner.progress import Aside, Progress
from pstrain.runner.step import Step

log = logging.getLogger(__name__)
Result = TypeVar("Result")

LOCK = "lock"  # among the records
_SCRIPT_START = """\
#!/bin/sh
# The last run's work, as calls of pstrain's programs. Running it gives the same bytes.
set -eu
cd "$(dirname "$0")"\
"""


@dataclass(frozen=True)
class Folders:
    root: Path  # the project, to which the others are joined
    records: Path  # what is finished, and the lock
    logs: Path
    work: Path  # the steps' scratch folders
    script: Path


class StepLog(NamedTuple):
    stage: str
    title: str
    path: Path


class Run:
    """One run of steps in a project, with its records and logs. `opened` makes it."""

    def __init__(self, folders: Folders, progress: Progress, n_threads: int, dry: bool) -> None:
        self.folders, self.progress, self.n_threads, self.dry = folders, progress, n_threads, dry
        self.root = folders.root
        self.journal = Journal(folders.logs, progress)
        self.stage, self.wanted = "", True
        self._outer_stage: str | None = None
        self._digests = Digests(folders.records / "digests", self.root)
        self._ledger = ownership.Ledger(folders.records / ownership.RECORD, self.root)
        self._lacks_ledger = not self._ledger.paths()  # then the steps' records stand in for it
        self._makers: dict[str, str] = {}  # the stage of each output so far
        self._pending: set[str] = set()  # the outputs that a dry run would have made
        self._script: list[str] = []
        self.steps: list[StepLog] = []  # those that this run has done, reused or begun

    def relative(self, place: PurePath | FileSet) -> str:
        """Return a path's name within the project."""
        return str(relative(place.pattern if isinstance(place, FileSet) else place, self.root))

    def begin_stage(self, name: str, *, wanted: bool = True) -> None:
        """Start a stage. If it is not `wanted`, its steps only look up their last results."""
        self.stage, self.wanted = self._outer_stage or name, wanted
        if wanted:
            self.progress.begin_stage(name)

    @contextlib.contextmanager
    def aside(self, label: str, *, scripted: bool) -> Iterator[None]:
        """Do whole stages quietly, as a part of the present one."""
        stage, progress, n_line = self.stage, self.progress, len(self._script)
        self.progress, self._outer_stage = Aside(progress, label), stage
        try:
            with self.journal.muting("pstrain"):
                yield
        finally:
            self.progress, self._outer_stage = progress, None
            if not scripted:
                del self._script[n_line:]

    def step(
        self,
        title: str,
        work: Callable[[Step], Result],
        *,
        uses: Any,
        makes: Sequence[Source],
        needed: bool = False,
        shared: bool = False,
    ) -> Result | None:
        """Return the result of `work`, which is done only if `uses` or `makes` has changed.

        `uses` is all that the work depends on, in any nest of dataclasses, mappings and tuples.
        There a Path stands for its contents, and a PurePath for its name alone. `makes` lists
        what the work writes or removes. The result must be plain JSON data. It is None if the
        work is needed but is not done, in a dry run or an unwanted stage. A `needed` step is
        done even in an unwanted stage. An output that the user has edited is backed up first,
        unless the outputs are `shared` with the user, under a ledger of the work's own.
        """
        outputs = list(map(self.relative, makes))
        words = re.findall(r"[\w.]+", title, re.ASCII)
        key = f"{'-'.join(words)[:80]}-{digest_of([title, outputs])[:8]}"
        fingerprint = self._fingerprint(uses)
        self._makers |= dict.fromkeys(outputs, self.stage)
        record = read_json(self.folders.records / key)
        guarded = () if shared else makes
        if record or self.wanted:
            self.steps.append(StepLog(self.stage, title, self._log_path(key)))
        if self._lacks_ledger:
            self._claim(guarded, record)
        if record and record["outputs"] != [self._digests.of(output) for output in makes]:
            record = {}
        if record and record["fingerprint"] == fingerprint:
            if self.wanted:
                self.progress.say(f"{title}: up to date")
            self._claim(guarded, record)
        elif not (self.wanted or needed):
            if record:
                log.warning("%s is out of date, but was not asked for", self.stage)
        elif self.dry:
            self._pending.update(outputs)
            self.progress.say(f"{title}: to do")
            return None
        else:
            self._ledger.release(path for path in guarded if isinstance(path, Path))
            record = self._perform(title, key, work, fingerprint, makes)
            self._claim(guarded, record)
        if record.get("script"):
            self._script += [f"\n# {self.stage}: {' '.join(title.split())}", *record["script"]]
        result: Result | None = record.get("result")
        return result

    def _log_path(self, key: str) -> Path:
        return self.folders.logs / self.stage / f"{key}.log"

    def _claim(self, outputs: Sequence[Source], record: dict[str, Any]) -> None:
        pairs = zip(outputs, record.get("outputs", ()), strict=False)
        self._ledger.claim({p: known for p, known in pairs if isinstance(p, Path) and p.is_file()})

    def _fingerprint(self, uses: Any) -> str:
        return digest_of([__version__, *map(self._identity, leaves(uses))])

    def _identity(self, value: Any) -> Any:
        if not isinstance(value, Path | FileSet):
            return self.relative(value) if isinstance(value, PurePath) else value
        if (name := self.relative(value)) in self._pending:
            return None
        digest = self._digests.of(value)
        if digest is None and self.wanted and (maker := self._makers.get(name)):
            raise InputError(f"{value} is missing; the stage {maker} makes it")
        return name, digest

    def _perform(
        self,
        title: str,
        key: str,
        work: Callable[[Step], Any],
        fingerprint: str,
        makes: Sequence[Source],
    ) -> dict[str, Any]:
        started = time.perf_counter()
        log_path = self._log_path(key)
        step = Step(self.root, self.folders.work / key, fingerprint, self.n_threads)
        try:
            with self.journal.capturing(log_path, append=step.resumed is not None):
                result = work(step)
            record = {
                "fingerprint": fingerprint,
                "outputs": [self._digests.of(output) for output in makes],
                "script": step.script(),
                "result": result,
            }
            write_json(self.folders.records / key, record)
        except (InputError, OSError, MemoryError) as error:
            where = f"Stopped in {self.stage}, at: {title}. Its log is {log_path}"
            raise InputError(f"{describe(error)}\n{where}") from error
        shutil.rmtree(step.scratch, ignore_errors=True)
        seconds = time.perf_counter() - started
        self.note("step", title=title, seconds=seconds)
        self.progress.say(f"{title}: {seconds:.2f} s")
        return record

    def note(self, event: str, **details: Any) -> None:
        """Append to the JSON Lines log."""
        self.journal.note(event=event, stage=self.stage, time=time.time(), **details)

    def write(self, path: Path, text: str) -> None:
        """Write a file that describes the run, and keep any other that is in its place."""
        with self._ledger.writing():
            files.write_text(path, text)

    def save(self) -> None:
        self._digests.save()
        self._ledger.save()
        if self._script:
            with self._ledger.writing(), files.writing(self.folders.script) as draft:
                draft.write_bytes(files.encode("\n".join([_SCRIPT_START, *self._script, ""])))
                with contextlib.suppress(PermissionError):  # some file systems have no modes
                    draft.chmod(draft.stat().st_mode | 0o100)


@contextlib.contextmanager
def opened(
    folders: Folders,
    *,
    progress: Progress | None = None,
    n_threads: int | None = None,
    dry: bool = False,
) -> Iterator[Run]:
    """Open a run. A dry one writes nothing. `folders.script` must be directly in the project."""
    with contextlib.ExitStack() as stack:
        run = Run(folders, progress or Progress(), n_threads or usable_cores(), dry)
        stack.callback(run.progress.close)
        stack.enter_context(run.journal.installed())
        stack.enter_context(memo.remembering())
        stack.enter_context(blas_controller().limit(limits=1))  # more would change the rounding
        if not dry:
            stack.enter_context(locks.held(folders.records / LOCK, folders.root))
            stack.enter_context(_saved(run))
        yield run


@contextlib.contextmanager
def _saved(run: Run) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):  # a full disk must not hide the first error
            run.save()
        raise
    run.save()

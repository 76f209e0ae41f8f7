"""Run the steps of training in a project, skipping those whose results are up to date.

Each finished step leaves a JSON record with a hash of its inputs (its fingerprint), the digests of
its outputs, and its result. A run also writes a shell script that can repeat all the work.

The paths that steps receive start with the project's folder. The records and the script store them
relative to that folder, so they stay valid when the project moves.
"""

import contextlib
import logging
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

from pstrain import __version__
from pstrain.calls import blas_controller
from pstrain.errors import InputError, describe
from pstrain.parallel import usable_cores
from pstrain.runner.fingerprints import Digests, FileSet, Source, digest_of, leaves, relative
from pstrain.runner.journal import Journal
from pstrain.runner.progress import NestedProgress, Progress
from pstrain.runner.step import Step
from pstrain.storage import files, locks, memo, ownership
from pstrain.storage.files import read_json, write_json

log = logging.getLogger(__name__)
Result = TypeVar("Result")

LOCK = "lock"  # the file in the records folder that stops two runs from using a project at once
_SCRIPT_START = """\
#!/bin/sh
# The last run's work, as calls of pstrain's programs. Running it gives the same bytes.
set -eu
cd "$(dirname "$0")"\
"""


@dataclass(frozen=True)
class Folders:
    """The paths where a training run keeps its logs, temporary files and saved state."""

    root: Path  # the project's folder
    records: Path  # the records of finished steps, and the lock file
    logs: Path
    work: Path  # the steps' scratch folders
    script: Path  # the shell script that replays the run


class StepLog(NamedTuple):
    """The stage and the title of one training step, with the path of its log file."""

    stage: str
    title: str
    path: Path


class Run:
    """One execution of a project's training steps. Create it with `opened`.

    It logs each step and saves its result, so that a later run can skip the step. Steps are grouped
    into named stages. A dry run only reports which steps would run.
    """

    def __init__(self, folders: Folders, progress: Progress, n_threads: int, dry: bool) -> None:
        self.folders = folders
        self.progress = progress
        self.n_threads = n_threads
        self.dry = dry
        self.root = folders.root
        self.journal = Journal(folders.logs, progress)
        self.stage = ""
        self.wanted = True  # whether the user asked for the current stage
        self._outer_stage: str | None = None
        self._digests = Digests(folders.records / "digests", self.root)
        self._ledger = ownership.Ledger(folders.records / ownership.RECORD, self.root)
        # The ledger lists the files that pstrain wrote, so that a user's edits can be detected.
        # If a project has no ledger yet, it is built from the steps' records.
        self._lacks_ledger = not self._ledger.paths()
        self._makers: dict[str, str] = {}  # for each output so far, the stage that makes it
        self._pending: set[str] = set()  # the outputs that a dry run would have made
        self._script: list[str] = []
        self.steps: list[StepLog] = []  # the steps that this run has finished, reused or begun

    def relative(self, place: PurePath | FileSet) -> str:
        """Return a path relative to the project's folder. A FileSet gives a path like wav/*.wav."""
        return str(relative(place.pattern if isinstance(place, FileSet) else place, self.root))

    def begin_stage(self, name: str, *, wanted: bool = True) -> None:
        """Start a stage, which is a named group of training steps.

        If `wanted` is false, the user did not ask for this stage. Its steps then do no work, and
        return the results that an earlier run saved.
        """
        self.stage = self._outer_stage or name
        self.wanted = wanted
        if wanted:
            self.progress.begin_stage(name)

    @contextlib.contextmanager
    def nested_stages(self, label: str, *, scripted: bool) -> Iterator[None]:
        """Treat the stages of training that begin in the block as part of the current stage.

        The progress display shows only their names, after `label`, and their warnings go only to
        the logs. If `scripted` is false, their commands are left out of the shell script that
        repeats the run.
        """
        progress = self.progress
        n_line = len(self._script)
        self.progress = NestedProgress(progress, label)
        self._outer_stage = self.stage
        try:
            with self.journal.muting("pstrain"):
                yield
        finally:
            self.progress = progress
            self._outer_stage = None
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
        """Call `work` and return its result, or return its saved result if that is up to date.

        The work is done again if its inputs or its outputs have changed since the result was saved.
        The result must be plain JSON data. None is returned if there is no result, because this is
        a dry run or the user did not ask for the current stage.

        `uses` holds everything that the work depends on, in nested dataclasses, mappings and
        tuples. A Path there stands for the file's contents, and a PurePath for the name alone.
        `makes` lists the files that the work writes or removes.

        With `needed`, the work is done even in a stage that the user did not ask for. An output
        that the user has edited is backed up before the work starts. `shared` turns that backup
        off, for work that protects the user's edits itself.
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
            record = {}  # An output was changed or removed, so the record is no longer valid.
        if record and record["fingerprint"] == fingerprint:
            if self.wanted:
                self.progress.end_step(f"{title}: up to date")
                if not self.dry:  # a run may have been killed just after it saved the record
                    shutil.rmtree(self.folders.work / key, ignore_errors=True)
            self._claim(guarded, record)
        elif not (self.wanted or needed):
            if record:
                log.warning("%s is out of date, but was not asked for", self.stage)
        elif self.dry:
            self._pending.update(outputs)
            self.progress.end_step(f"{title}: to do")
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
        """Record that pstrain wrote these files, so that a user's later edits can be detected.

        The files' digests come from `record`, which is the record of the step that made them.
        """
        pairs = zip(outputs, record.get("outputs", ()), strict=False)
        self._ledger.claim(
            {path: digest for path, digest in pairs if isinstance(path, Path) and path.is_file()}
        )

    def _fingerprint(self, uses: Any) -> str:
        return digest_of([__version__, *map(self._identity, leaves(uses))])

    def _identity(self, value: Any) -> Any:
        """Return the data to hash for one input of a step, to tell whether it has changed.

        For a file, that is its relative path and the digest of its contents.
        """
        if not isinstance(value, Path | FileSet):
            return self.relative(value) if isinstance(value, PurePath) else value
        name = self.relative(value)
        if name in self._pending:
            return None
        digest = self._digests.of(value)
        maker = self._makers.get(name)
        if digest is None and self.wanted and maker:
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
        """Do a step's work, with its messages sent to the step's log file.

        Save and return a record of the step: the hash of its inputs, the digests of its outputs,
        its shell commands and its result. `key` is the name of the record's file.
        """
        self.progress.begin_step(title)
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
            where = (
                f"Stopped in {self.progress.name_step(self.stage, title)}. Its log is {log_path}"
            )
            raise InputError(f"{describe(error)}\n{where}", subject=(str(log_path),)) from error
        shutil.rmtree(step.scratch, ignore_errors=True)
        seconds = time.perf_counter() - started
        self.note("step", title=title, seconds=seconds)
        self.progress.end_step(f"{title}: {seconds:.2f} s")
        return record

    def note(self, event: str, **details: Any) -> None:
        """Append an event to the log file events.jsonl, with the current stage and the time."""
        self.journal.note(event=event, stage=self.stage, time=time.time(), **details)

    def write(self, path: Path, text: str) -> None:
        """Write `text`, such as a report, to `path`. A user's file there is backed up first."""
        with self._ledger.writing():
            files.write_text(path, text)

    def save(self) -> None:
        """Save what later runs need, and write the shell script that repeats this run.

        Later runs need the cache of file digests, and the list of the files that pstrain wrote.
        """
        self._digests.save()
        self._ledger.save()
        if self._script:
            with self._ledger.writing(), files.writing(self.folders.script) as draft:
                draft.write_bytes(files.encode("\n".join([_SCRIPT_START, *self._script, ""])))
                with contextlib.suppress(PermissionError):  # some file systems have no modes
                    draft.chmod(draft.stat().st_mode | stat.S_IXUSR)


@contextlib.contextmanager
def opened(
    folders: Folders,
    *,
    progress: Progress | None = None,
    n_threads: int | None = None,
    dry: bool = False,
) -> Iterator[Run]:
    """Lock the project, yield a `Run` for its training steps, and call `Run.save` at the end.

    A dry run takes no lock and writes nothing. `folders.script` must be directly in the project's
    folder. By default, the run shows no progress and uses all available cores.
    """
    with contextlib.ExitStack() as stack:
        run = Run(folders, progress or Progress(), n_threads or usable_cores(), dry)
        stack.callback(run.progress.close)
        stack.enter_context(run.journal.installed())
        stack.enter_context(memo.remembering())
        # BLAS rounds differently on several threads, and models must not depend on the machine.
        stack.enter_context(blas_controller().limit(limits=1))
        if not dry:
            stack.enter_context(locks.held(folders.records / LOCK, folders.root))
            stack.enter_context(_saved(run))
        yield run


@contextlib.contextmanager
def _saved(run: Run) -> Iterator[None]:
    """Call `run.save()` when the block ends, even if the block fails."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):  # a full disk must not hide the first error
            run.save()
        raise
    run.save()

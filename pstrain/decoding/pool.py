"""A pool of decoder processes that several threads can share.

Each worker does one task at a time, and has its own executor and log. So if a worker fails or is
killed after an interrupt, only the call that was using it is affected.
"""

import contextlib
import multiprocessing
import re
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any

from pstrain.decoding import worker
from pstrain.decoding.worker import BestPath, DecoderSettings
from pstrain.errors import InputError

# Workers import nothing from the working folder, and put no Python traceback in the log.
_WORKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONFAULTHANDLER": ""}
_LOG_LINES = 4  # of the decoder's log that are quoted in an error message
_starting = threading.Lock()


class DecoderError(InputError):
    """PocketSphinx refused its input, or its process died."""


class _Worker:
    """One decoder process. It starts to load the model as soon as it is created."""

    def __init__(self, settings: DecoderSettings, folder: Path) -> None:
        import loky

        with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
            self._log = Path(log.name)
        self._lifeline = multiprocessing.Pipe(duplex=False)
        self._executor = loky.ProcessPoolExecutor(
            1,
            initializer=worker.start,
            initargs=(self._log, self._lifeline[0]),
            env=_WORKER_ENVIRONMENT,
        )
        # Python forbids a daemon process to start children, which could outlive it. Ours cannot,
        # because it exits when the lifeline closes. So the caller's flag is cleared for a moment.
        with _starting:
            caller = multiprocessing.current_process()
            is_daemon = caller.daemon
            caller.daemon = False
            try:
                self._executor.submit(worker.load, settings)
            finally:
                caller.daemon = is_daemon

    def decode(self, settings: DecoderSettings, speech: bytes, is_cepstra: bool) -> BestPath:
        try:
            future = self._executor.submit(worker.decode, settings, speech, is_cepstra)
            result: BestPath = future.result()
        except RuntimeError as error:  # PocketSphinx's refusal, or the death of the process
            lines = self._log.read_text(errors="replace").splitlines()
            if not isinstance(error, BrokenExecutor):
                lines.append(str(error))
            killer = re.search(r"SIG[A-Z]+(?=\(-)", str(error))
            heading = f"the decoder was killed by {killer[0]}" if killer else "the decoder stopped"
            last_lines = list(dict.fromkeys(lines))[-_LOG_LINES:]
            raise DecoderError("\n  ".join([heading, *last_lines])) from None
        return result

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


class Pool:
    """Worker processes that run PocketSphinx, and a temporary folder for their files.

    The pool counts its users. When the last one calls `release`, the workers and the folder are
    removed.
    """

    def __init__(self) -> None:
        self.resources = contextlib.ExitStack()
        folder = self.resources.enter_context(tempfile.TemporaryDirectory(prefix="pstrain-"))
        self.folder = Path(folder)
        self.settings: dict[str, Any] = {}  # the PocketSphinx settings of a new worker
        self._changed = threading.Condition()
        self._n_user = 1  # whoever made the pool
        self._size = 0
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Call] = {}

    def release(self) -> None:
        with self._changed:
            self._n_user -= 1
            if self._n_user == 0:
                self._end_idle_workers()
                self.resources.close()

    @contextlib.contextmanager
    def call(self, n_worker: int) -> Iterator["Call"]:
        """Yield a Call, with which to decode on this pool, after starting `n_worker` workers.

        Workers that already run count towards that number. If the `with` block raises an exception,
        the decoding that it started is cancelled.
        """
        call = Call(self)
        with self._changed:
            self._n_user += 1
        try:
            with self._changed:
                self._size = max(self._size, n_worker)
                self._start_workers(n_worker)
            yield call
        except BaseException as error:
            self.cancel(call)
            if isinstance(error, DecoderError):  # a lack of memory, say, may have hit others too
                self._end_idle_workers()
            raise
        finally:
            self.release()

    def cancel(self, call: "Call") -> None:
        """Cancel one caller's decoding, by killing the worker processes that are busy with it."""
        with self._changed:
            call.is_cancelled = True
            for busy_worker, user in list(self._busy.items()):
                if user is call:
                    del self._busy[busy_worker]
                    busy_worker.kill()
            self._changed.notify_all()

    def borrow(self, call: "Call") -> _Worker:
        """Wait for a free worker and return it. Raise CancelledError if the call is cancelled."""
        with self._changed:
            while not call.is_cancelled:
                if not self._idle:
                    self._start_workers(min(self._size, len(self._busy) + 1))
                if self._idle:
                    borrowed = self._idle.pop(0)
                    self._busy[borrowed] = call
                    return borrowed
                self._changed.wait()
        raise CancelledError

    def give_back(self, borrowed: _Worker, *, is_healthy: bool) -> None:
        """Return a borrowed worker to the pool, or kill it if its task failed."""
        with self._changed:
            if self._busy.pop(borrowed, None) is None:  # its call was cancelled
                return
            if is_healthy:
                self._idle.append(borrowed)
            else:
                borrowed.kill()
            self._changed.notify_all()

    def _start_workers(self, n_worker: int) -> None:
        while len(self._idle) + len(self._busy) < n_worker:
            self._idle.append(_Worker(tuple(self.settings.items()), self.folder))

    def _end_idle_workers(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().kill()


class Call:
    """One caller's use of a pool of decoder processes, which can be cancelled by itself.

    The caller may decode on several threads at once.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.is_cancelled = False

    def decode(self, speech: bytes, is_cepstra: bool, own_files: dict[str, str]) -> BestPath:
        """Wait for a free worker, and decode one utterance with it.

        `speech` is samples, or cepstra if `is_cepstra` is set. `own_files` maps settings to files
        that replace the pool's for this utterance, such as another language model.
        """
        settings = tuple((self.pool.settings | own_files).items())
        borrowed = self.pool.borrow(self)
        is_healthy = False
        try:
            decoded = borrowed.decode(settings, speech, is_cepstra)
            is_healthy = True
        finally:
            self.pool.give_back(borrowed, is_healthy=is_healthy)
        return decoded

"""Keep the end of one TLS connection from breaking the others.

Dask closes a connection without TLS's closing message. With OpenSSL 3.4 or later, Python then
leaves an error in the thread's queue, and reports it for the next, healthy connection (CPython's
issue 148594). So we tell OpenSSL to take such a close for an ordinary one. That is safe, because
each of Dask's messages states its length, and a message that is cut off is still noticed.
"""

import ssl
from collections.abc import Callable
from typing import Any

from pstrain.cluster.workers import imported

# A worker that lacks pstrain must still join, so that we can say what it lacks.
_WORKER_CODE = """import contextlib
with contextlib.suppress(ImportError):
    from pstrain.cluster.tls import dask_setup, mend_this_process
    mend_this_process()
"""
WORKER_PRELOAD = f"exec({_WORKER_CODE!r})"  # on one line, for the job script
_IGNORE_ABRUPT_CLOSE = getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)  # OpenSSL 1 has no need of it


def security_class() -> Any:
    """Return a subclass of Dask's Security whose connections accept an abrupt close."""

    class Security(imported("distributed").Security):  # type: ignore[misc]
        pass

    _mend(Security)
    return Security


def mend_this_process() -> None:
    """Change Dask's own class, since a worker and its nanny make their Security themselves."""
    _mend(imported("distributed").Security)


def dask_setup(worker: Any) -> None:
    """Mend the context for outgoing connections, which a worker makes before its preloads run."""
    worker.connection_args["ssl_context"].options |= _IGNORE_ABRUPT_CLOSE


def _mend(security: Any) -> None:
    security.get_connection_args = _accepting_abrupt_close(security.get_connection_args)
    security.get_listen_args = _accepting_abrupt_close(security.get_listen_args)


def _accepting_abrupt_close(method: Callable[..., Any]) -> Callable[..., Any]:
    def mended(self: Any, role: str) -> Any:
        arguments = method(self, role)
        if arguments["ssl_context"] is not None:
            arguments["ssl_context"].options |= _IGNORE_ABRUPT_CLOSE
        return arguments

    return mended

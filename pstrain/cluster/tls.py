"""Stop a closed TLS connection from breaking Dask's other connections.

Dask closes a connection without sending TLS's closing message. With OpenSSL 3.4 or later, Python
then leaves an error in the thread's error queue, and reports it on the next, healthy connection
(CPython's issue 148594). This module tells OpenSSL to treat such a close as a normal one. That is
safe, because every Dask message states its length, so a truncated message is still noticed.
"""

import ssl
from collections.abc import Callable
from typing import Any

from pstrain.cluster.workers import imported

# The preload script of a worker. It ignores ImportError so that a worker without pstrain still
# joins, and the user gets a clear error about the missing package.
_WORKER_CODE = """import contextlib
with contextlib.suppress(ImportError):
    from pstrain.cluster.tls import dask_setup, mend_this_process
    mend_this_process()
"""
WORKER_PRELOAD = f"exec({_WORKER_CODE!r})"  # on one line, for the job script
_IGNORE_ABRUPT_CLOSE = getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)  # OpenSSL 1 has no need of it


def security_class() -> Any:
    """Return a subclass of Dask's Security class that tolerates an abrupt close of TLS.

    In an abrupt close, the other side ends the connection without sending TLS's closing message.
    """

    class Security(imported("distributed").Security):  # type: ignore[misc]
        pass

    _mend(Security)
    return Security


def mend_this_process() -> None:
    """Make every new Dask connection in this process tolerate an abrupt close of TLS.

    In an abrupt close, the other side ends the connection without sending TLS's closing message.
    This function patches Dask's Security class itself, because a worker and its supervising process
    create their own Security objects.
    """
    _mend(imported("distributed").Security)


def dask_setup(worker: Any) -> None:
    """Let a Dask worker's outgoing connections end without TLS's closing message.

    Dask calls this function when the worker starts. `mend_this_process` cannot fix these
    connections, because the worker creates their SSL context before that function runs.
    """
    worker.connection_args["ssl_context"].options |= _IGNORE_ABRUPT_CLOSE


def _mend(security: Any) -> None:
    """Patch a Dask Security class, so that a missing TLS closing message is not an error."""
    security.get_connection_args = _accepting_abrupt_close(security.get_connection_args)
    security.get_listen_args = _accepting_abrupt_close(security.get_listen_args)


def _accepting_abrupt_close(method: Callable[..., Any]) -> Callable[..., Any]:
    def mended(self: Any, role: str) -> Any:
        arguments = method(self, role)
        if arguments["ssl_context"] is not None:
            arguments["ssl_context"].options |= _IGNORE_ABRUPT_CLOSE
        return arguments

    return mended

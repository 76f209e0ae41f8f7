"""Provide the TLS credentials with which a Dask scheduler, workers and client authenticate.

The user's own certificates are used if Dask's settings name one for each of those three, and a
certificate authority. Otherwise a temporary key is made, which lasts until the cluster stops.
"""

import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pstrain.cluster import tls
from pstrain.errors import InputError

log = logging.getLogger(__name__)

_PREFIX = ".pstrain-tls-"
_SETTING = "Dask's distributed.comm.tls"
_REMEDY = "set shared-temp-directory in jobqueue.yaml to another folder that the jobs can see"
_WORKER_FLAGS = {"ca_file": "--tls-ca-file", "cert": "--tls-cert", "key": "--tls-key"}


@contextlib.contextmanager
def provided(shared: Path) -> Iterator[tuple[Any, list[str]]]:
    """Yield a Dask Security object, and the command-line flags that give a worker its credentials.

    The flags hold only paths, because other users can read command lines. Credentials that exist
    only in memory are written to a private folder under `shared`, which is removed afterwards.
    """
    _clear_abandoned(shared)
    security = _configured_security() or _temporary_security()
    with contextlib.ExitStack() as stack:
        arguments = []
        folder = None
        for name, flag in _WORKER_FLAGS.items():
            value = security.get_tls_config_for_role("worker")[name]
            if not value:
                continue  # the key may be in the certificate's file
            if "\n" in value:  # Dask treats a value with a newline as PEM text, and not as a path.
                folder = folder or stack.enter_context(_private_folder(shared))
                path = folder / f"{name}.pem"
                path.touch(0o600)
                path.write_text(value)
            else:
                path = Path(value).absolute()
            arguments += [flag, str(path)]
        yield security, arguments


def _configured_security() -> Any:
    """Return the TLS credentials in the user's Dask settings, or None if any is missing."""
    try:
        security = tls.security_class()(require_encryption=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    roles = "scheduler", "worker", "client"
    lacking = [f"{role}.cert" for role in roles if not getattr(security, f"tls_{role}_cert")]
    if not security.tls_ca_file:
        lacking.append("ca-file")
    if lacking:
        if len(lacking) <= len(roles):  # Warn only if the user has set some of them.
            log.warning("%s lacks %s; using temporary credentials", _SETTING, ", ".join(lacking))
        return None
    for role in roles:
        try:
            security.get_connection_args(role)
        except OSError as error:
            cause = f"cannot load ca-file, {role}.cert or {role}.key of {_SETTING}: {error}"
            raise InputError(cause) from None
    return security


def _temporary_security() -> Any:
    try:
        return tls.security_class().temporary()
    except ImportError:
        cause = "cryptography is not installed; it comes with pstrain's extra [cluster]"
        raise InputError(cause) from None


@contextlib.contextmanager
def _private_folder(shared: Path) -> Iterator[Path]:
    """Yield a temporary folder for TLS keys, under `shared`, that only this user can enter.

    The folder is removed afterwards. Until then, a locked file in it tells other pstrain processes
    that it is in use.
    """
    from filelock import FileLock

    try:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=shared))
    except OSError as error:
        cause = f"cannot keep the cluster's key here ({error.strerror}); {_REMEDY}"
        raise InputError(cause, shared) from None
    try:
        if folder.stat().st_mode & 0o077:
            raise InputError(f"this file system cannot keep a key private; {_REMEDY}", shared)
        with FileLock(folder / "lock", mode=0o600):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(shared: Path) -> None:
    """Remove the folders of temporary TLS keys that killed pstrain processes left in `shared`.

    A folder is removed only if it belongs to this user, and no process holds the lock file in it.
    """
    from filelock import FileLock

    # A folder with no credentials yet may belong to a run that is about to lock it.
    for folder in {path.parent for path in shared.glob(f"{_PREFIX}*/*.pem")}:
        with contextlib.suppress(OSError):  # This includes the timeout of a lock that is in use.
            if not folder.is_symlink() and folder.stat().st_uid == os.getuid():
                with FileLock(folder / "lock", timeout=0, mode=0o600):
                    pass  # NFS cannot remove a folder while a file in it is open
                shutil.rmtree(folder)

"""Choose torch's device and threads, and read and write tensors in safetensors files."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from transformers.utils import logging as library_log

from pstrain.errors import InputError
from pstrain.storage import files

Tensors = dict[str, torch.Tensor]


def device() -> torch.device:
    """Return the device to compute on: a CUDA GPU, else an Apple GPU, else the CPU.

    The environment variable PSTRAIN_DEVICE may name one of those instead.
    """
    is_present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    present = [name for name in is_present if is_present[name]]
    name = os.environ.get("PSTRAIN_DEVICE") or present[0]
    if name not in present:
        choices = " or ".join(present)
        raise InputError(f"PSTRAIN_DEVICE is {name}, but on this machine it must be {choices}")
    return torch.device(name)


@contextmanager
def using(n_threads: int) -> Iterator[None]:
    """Make torch use `n_threads` threads inside a `with` block, and quieten transformers.

    That library logs only errors inside the block. Afterwards these settings are
    restored, and so is the state of torch's random number generator.
    """
    threads = torch.get_num_threads()
    level = library_log.get_verbosity()
    has_bars = library_log.is_progress_bar_enabled()
    torch.set_num_threads(n_threads)
    library_log.set_verbosity_error()
    library_log.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        library_log.set_verbosity(level)
        if has_bars:
            library_log.enable_progress_bar()


def read(path: Path) -> Tensors:
    try:
        return dict(safetensors.torch.load(path.read_bytes()))
    except safetensors.SafetensorError as error:
        raise InputError(f"cannot be read as safetensors: {error}", path) from None


def write(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    files.write_bytes(path, safetensors.torch.save(plain))


def checksum(tensors: Iterable[torch.Tensor]) -> str:
    """Return one checksum of the values in `tensors`. The tensors' order does not matter."""
    checksums = sorted(
        zlib.crc32(tensor.detach().cpu().contiguous().numpy().data) for tensor in tensors
    )
    return f"{zlib.crc32(str(checksums).encode()):08x}"

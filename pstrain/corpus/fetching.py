"""Download a public corpus, check it, and lay it out for training."""

import errno
import hashlib
import logging
import shutil
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pstrain import drafts, files, limits, ownership
from pstrain.corpus import layouts
from pstrain.corpus.utterance import Utterance, samples
from pstrain.errors import InputError
from pstrain.text.dictionaries import BUILT_IN

log = logging.getLogger(__name__)

_RATE = 16_000  # of both corpora
_RECEIPT = ".fetched"


@dataclass(frozen=True)
class PublicCorpus:
    url: str  # of a tar archive that holds one folder
    audio: str
    transcription: str
    dictionary: str | None = None  # None for PocketSphinx's
    archive_sha256: str | None = None
    speech_sha256: str | None = None  # see speech_digest


SOURCES = {
    # GitHub makes this archive on request and promises no checksum, so its contents are checked.
    "an4": PublicCorpus(
        "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz",
        audio="wav/an4_clstk",
        transcription="etc/an4_train.transcription",
        dictionary="etc/an4.dic",
        speech_sha256="8529e69f6b48900fa45d4f671a78f079087c6896d9b87e377ab229f4e84ced89",
    ),
    "arctic": PublicCorpus(
        "http://festvox.org/cmu_arctic/packed/cmu_us_slt_arctic.tar.bz2",
        audio="wav",
        transcription="etc/txt.done.data",
        archive_sha256="7c173297916acf3cc7fcab2713be4c60b27312316765a90934651d367226b4ea",
    ),
}


@dataclass(frozen=True)
class Fetched:
    """What to train on."""

    audio: Path
    transcription: Path
    dictionary: str
    n_utterance: int


def fetch(source: PublicCorpus, folder: Path, *, progress_bar: bool = False) -> Fetched:
    """Put the corpus in `folder`, which must be new or empty, unless it is there already."""
    receipt = folder / _RECEIPT
    if receipt.is_file() and files.read_text(receipt) == source.url:
        log.info("%s is already fetched", folder)
    elif not (files.is_empty(folder) or (folder / ownership.RECORD).exists()):
        raise InputError("is not empty; name a new folder", folder)
    else:
        with drafts.folder_in(folder) as scratch, files.blaming(folder):
            _unpack(_download(source, scratch, progress_bar), draft := scratch / "new", source.url)
            _check(source, draft)
            ownership.Ledger(folder / ownership.RECORD).publish(drafts.moving(draft, folder))
            files.write_text(receipt, source.url)
            (folder / ownership.RECORD).unlink()  # it only lets a killed run go on
    return Fetched(
        folder / source.audio,
        folder / source.transcription,
        str(folder / source.dictionary) if source.dictionary else BUILT_IN,
        len(_recordings(source, folder)),
    )


def speech_digest(recordings: list[Utterance]) -> str:
    """Return a SHA-256 of ids and decoded samples, which no choice of file format changes."""
    digest = hashlib.sha256()
    for recording in recordings:
        sound = samples(recording, _RATE).astype("<i2")
        digest.update(files.encode(f"{recording.id} {len(sound)}\n") + sound.tobytes())
    return digest.hexdigest()


def _download(source: PublicCorpus, folder: Path, progress_bar: bool) -> Path:
    import pooch

    log.info("Downloading %s", source.url)
    archive = folder / "archive"
    download = pooch.HTTPDownloader(progressbar=progress_bar, chunk_size=2**16)
    try:
        download(source.url, archive, None)
    except OSError as error:  # which every error of the requests library is
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"could not download {source.url}: {error}") from None
    if source.archive_sha256 and (found := pooch.file_hash(archive)) != source.archive_sha256:
        raise InputError(f"{source.url} has the SHA-256 {found}, not {source.archive_sha256}")
    return archive


def _unpack(archive: Path, folder: Path, url: str) -> None:
    """Write only plain files. No link is made, so none can lead a later member elsewhere."""
    n_byte = 0
    try:
        with tarfile.open(archive, "r|*") as tar:
            for n_member, member in enumerate(tar, 1):
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise InputError(f"{url} holds {name}, which leads outside its folder")
                n_byte += member.size
                if n_byte > limits.ARCHIVE_BYTES or n_member > limits.ARCHIVE_FILES:
                    most = f"{limits.ARCHIVE_BYTES:,} bytes or {limits.ARCHIVE_FILES:,} files"
                    raise InputError(f"{url} holds more than the limit of {most}")
                if member.isfile() and name.parts[1:] and (content := tar.extractfile(member)):
                    path = folder.joinpath(*name.parts[1:])
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as stream:
                        shutil.copyfileobj(content, stream)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{url} is damaged, or is no tar archive: {error}") from None


def _check(source: PublicCorpus, folder: Path) -> None:
    for name in source.audio, source.transcription, source.dictionary:
        if name and not (folder / name).exists():
            raise InputError(f"{source.url} lacks {name}")
    recordings = _recordings(source, folder)
    if source.speech_sha256 and (found := speech_digest(recordings)) != source.speech_sha256:
        cause = f"has the SHA-256 {found}, not {source.speech_sha256}"
        raise InputError(f"the speech in {source.url} {cause}")


def _recordings(source: PublicCorpus, folder: Path) -> list[Utterance]:
    corpus = layouts.read(folder / source.audio, folder / source.transcription)
    if problems := corpus.problems():
        raise problems[0]
    return corpus.recordings

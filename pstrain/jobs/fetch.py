"""Download a public speech corpus, verify it, and unpack it for training."""

import errno
import hashlib
import logging
import shutil
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TextIO

from pstrain import limits
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.storage import drafts, files, ownership
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN

log = logging.getLogger(__name__)

_RATE = 16_000  # the sample rate of both corpora, in hertz
_RECEIPT = ".fetched"  # written last, with the URL, to show that the corpus is complete


@dataclass(frozen=True)
class PublicCorpus:
    """The URL of a public corpus, its checksums, and the paths of its parts.

    The paths are relative to the folder of the unpacked corpus.
    """

    url: str  # of a tar archive that holds one folder
    audio: str
    transcription: str
    dictionary: str | None = None  # None for PocketSphinx's English dictionary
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
    """The paths of a downloaded corpus, as `pstrain.train` takes them."""

    audio: Path
    transcription: Path
    dictionary: str
    n_utterance: int


@public
def fetch(corpus: str, folder: Place | None = None, progress: TextIO | None = None) -> Fetched:
    """Download the corpus "an4" or "arctic", and return the paths to train on.

    `folder` must be new or empty. By default it has the corpus's name. Nothing is downloaded if it
    holds the corpus already. `progress` is a stream on which to show the progress of the download.
    """
    if corpus not in SOURCES:
        raise InputError(f"there is no corpus {corpus!r} to fetch; choose {' or '.join(SOURCES)}")
    source = SOURCES[corpus]
    folder = Path(folder or corpus)
    receipt = folder / _RECEIPT
    if receipt.is_file() and files.read_text(receipt) == source.url:
        log.info("%s is already fetched", folder)
    else:
        ownership.check_folder(folder, [ownership.RECORD])  # a killed run leaves its ledger
        with drafts.folder_in(folder) as scratch, files.blaming(folder):
            archive = _download(source, scratch, progress)
            draft = scratch / "new"
            _unpack(archive, draft, source.url)
            _check(source, draft)
            ownership.Ledger(folder / ownership.RECORD).publish(drafts.moving(draft, folder))
            files.write_text(receipt, source.url)
            (folder / ownership.RECORD).unlink()  # it was needed only to resume a killed run
    return Fetched(
        folder / source.audio,
        folder / source.transcription,
        str(folder / source.dictionary) if source.dictionary else BUILT_IN,
        len(_read(source, folder)),
    )


def speech_digest(corpus: Corpus) -> str:
    """Return a SHA-256 of a corpus's ids and samples, which does not depend on the audio format."""
    digest = hashlib.sha256()
    for utterance in corpus:
        samples = utterance.samples(_RATE).astype("<i2")
        digest.update(files.encode(f"{utterance.id} {len(samples)}\n") + samples.tobytes())
    return digest.hexdigest()


def _download(source: PublicCorpus, folder: Path, progress: TextIO | None) -> Path:
    """Download an archive into `folder`, check any checksum, and return the archive's path."""
    import pooch
    from tqdm import tqdm

    log.info("Downloading %s", source.url)
    bar = tqdm(total=1, unit="B", unit_scale=True, file=progress, disable=not progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)

    def hide_information(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    pooch.get_logger().addFilter(hide_information)  # pooch would print every step
    try:
        archive = pooch.retrieve(
            source.url, source.archive_sha256, "archive", folder, downloader=downloader
        )
    except OSError as error:  # this includes every error of the requests library
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"could not download {source.url}: {error}") from None
    except ValueError:
        raise InputError(
            f"{source.url} does not have the SHA-256 {source.archive_sha256}"
        ) from None
    finally:
        pooch.get_logger().removeFilter(hide_information)
        bar.close()
    return Path(archive)


def _unpack(archive: Path, folder: Path, url: str) -> None:
    """Unpack the contents of an archive's top folder into `folder`. `url` is for error messages.

    Only ordinary files are unpacked. A link could make a later file be written outside `folder`.
    """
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
    """Raise `InputError` unless the corpus in `folder` is complete and has the expected speech."""
    for name in source.audio, source.transcription, source.dictionary:
        if name and not (folder / name).exists():
            raise InputError(f"{source.url} lacks {name}")
    corpus = _read(source, folder)
    if not source.speech_sha256:
        return
    digest = speech_digest(corpus)
    if digest != source.speech_sha256:
        cause = f"has the SHA-256 {digest}, not {source.speech_sha256}"
        raise InputError(f"the speech in {source.url} {cause}")


def _read(source: PublicCorpus, folder: Path) -> Corpus:
    corpus = Corpus.read(folder / source.audio, folder / source.transcription)
    corpus.faults().raise_all()
    return corpus

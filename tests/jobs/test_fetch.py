"""Every download here is from a server that the test starts on 127.0.0.1."""

import functools
import hashlib
import http.server
import io
import shlex
import tarfile
import threading
from dataclasses import replace

import corpus_layouts
import pytest

from pstrain import limits
from pstrain.commands.main import main
from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.jobs import fetch as fetching

AN4, ARCTIC = fetching.SOURCES["an4"], fetching.SOURCES["arctic"]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """`serve(folder, *members)` returns the address and the checksum of an archive of them."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetching, "SOURCES", {})
    handler = functools.partial(QuietHandler, directory=tmp_path)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def publish(folder, *members, mode="w:bz2"):
        with tarfile.open(tmp_path / "corpus.tar", mode) as tar:
            for member in members:
                tar.addfile(member, io.BytesIO())
            tar.add(folder, "top")
        digest = hashlib.sha256((tmp_path / "corpus.tar").read_bytes()).hexdigest()
        return {
            "url": f"http://127.0.0.1:{server.server_port}/corpus.tar",
            "archive_sha256": digest,
        }

    yield publish
    server.shutdown()
    server.server_close()


def fetch(source, *arguments):
    fetching.SOURCES["local"] = source
    return fetching.fetch("local", *arguments)


@pytest.fixture
def voice(tmp_path):
    return corpus_layouts.festival(tmp_path / "voice", corpus_layouts.SPOKEN)[0]


def test_the_printed_command_names_the_corpus_and_a_repeat_downloads_nothing(
    serve, voice, tmp_path, capsys
):
    fetching.SOURCES["arctic"] = replace(ARCTIC, **serve(voice))
    folder = tmp_path / "my data"
    for _ in range(2):
        assert main(["fetch", "arctic", str(folder)]) == 0
        assert shlex.split(capsys.readouterr().out.splitlines()[-1]) == [
            *("pstrain", "train", "arctic-model", "--audio", f"{folder}/wav"),
            *("--transcription", f"{folder}/etc/txt.done.data", "--dictionary", "en-us"),
        ]
        (tmp_path / "corpus.tar").unlink(missing_ok=True)
    assert len(Corpus.read(folder, None)) == 3
    assert {path.name for path in folder.iterdir()} == {".fetched", "etc", "lab", "wav"}


def test_progress_goes_only_to_the_stream_that_is_given(serve, voice, tmp_path, capfd):
    source = replace(ARCTIC, **serve(voice))
    fetch(source, str(tmp_path / "quiet"))
    fetch(source, tmp_path / "out", progress := io.StringIO())
    assert "100%" in progress.getvalue()
    assert capfd.readouterr() == ("", "")


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="choose an4 or arctic"):
        fetching.fetch("timit")


def test_real_an4_has_the_recorded_digest(serve, an4, tmp_path):
    source = replace(AN4, url=serve(an4, mode="w")["url"])
    assert fetch(source, tmp_path / "out").n_utterance == 948


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: replace(s, archive_sha256="0" * 64), "corpus.tar does not have the SHA-256"),
        (lambda s: replace(s, speech_sha256=AN4.speech_sha256), "the speech in"),
        (lambda s: replace(s, dictionary="etc/an4.dic"), "lacks etc/an4.dic"),
        (lambda s: replace(s, url=s.url + "x"), "could not download .*404"),
        (lambda s: replace(s, url=s.url.removesuffix("corpus.tar"), archive_sha256=None), "no tar"),
    ],
)
def test_a_wrong_download_leaves_nothing(serve, voice, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        fetch(change(replace(ARCTIC, **serve(voice))), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["top/../../../../escaped", "{}/escaped"])
def test_no_member_leads_outside(serve, voice, tmp_path, name):
    source = replace(ARCTIC, **serve(voice, tarfile.TarInfo(name.format(tmp_path))))
    with pytest.raises(InputError, match="leads outside"):
        fetch(source, tmp_path / "out")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_links_are_not_made(serve, voice, tmp_path, kind):
    link = tarfile.TarInfo("top/link")
    link.type, link.linkname = kind, str(tmp_path)
    source = replace(ARCTIC, **serve(voice, link, tarfile.TarInfo("top/link/escaped")))
    fetch(source, tmp_path / "out")
    assert not (tmp_path / "escaped").exists() and not (tmp_path / "out/link").is_symlink()


def test_an_archive_past_the_limit_is_refused(serve, voice, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        fetch(replace(ARCTIC, **serve(voice)), tmp_path / "out")


def test_a_folder_in_use_is_left_alone(serve, voice):
    with pytest.raises(InputError, match="is not empty"):
        fetch(replace(ARCTIC, **serve(voice)), voice)

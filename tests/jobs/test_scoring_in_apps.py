"""The web app in docs/scoring-in-apps.md works in a browser, whose microphone plays a file."""

import json
import re
import subprocess
import sys
import threading
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote, urlsplit

import browser
import numpy as np
import pytest
import soundfile

PAGE = Path(__file__).parents[2] / "docs/scoring-in-apps.md"
# The voice says "Choose either blue or yellow".
TEXT = "<img/src=x> Choose either blah or yellow"
# Records for as long as the sentence lasts, and reports what the page then shows.
PROBE = """<script>
(async () => {
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
  sentence.value = %s;
  button.click();
  while (button.textContent !== "Stop" && !summary.textContent) await sleep(20);
  await sleep(%d);
  button.click();
  while (!summary.textContent) await sleep(20);
  const shown = [...words.children].map((box) => [
    box.firstChild.textContent,
    [...box.querySelectorAll("span")].map((phone) => [phone.textContent, phone.className]),
  ]);
  const report = { summary: summary.textContent, shown, images: document.images.length };
  console.log("REPORT " + encodeURIComponent(JSON.stringify(report)));
})();
</script>"""


@pytest.fixture
def microphone(make_corpus, tmp_path):
    corpus = make_corpus(1, "rms")
    samples = np.pad(corpus.samples("rms_test_003"), 16000)
    soundfile.write(tmp_path / "microphone.wav", samples, 16000)
    return tmp_path / "microphone.wav"


@pytest.fixture
def address(microphone, tmp_path):
    """Start the page's server on a free port."""
    blocks = dict(re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE.read_text()))
    probe = PROBE % (json.dumps(TEXT), 1000 * soundfile.info(microphone).duration + 1000)
    (tmp_path / "server.py").write_text(blocks["python"])
    (tmp_path / "index.html").write_text(blocks["html"] + probe)
    command = [sys.executable, tmp_path / "server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


def browser_report(address, microphone, folder):
    command = [*browser.command(folder), "--enable-logging=stderr"]
    command += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    command += [f"--use-file-for-fake-audio-capture={microphone}%noloop", address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as chromium:
        deadline = threading.Timer(180, chromium.terminate)
        deadline.start()
        found = next(filter(None, map(re.compile(r'REPORT ([^"]*)').search, chromium.stderr)), None)
        deadline.cancel()
        chromium.terminate()
    assert found, "the page showed no result"
    return json.loads(unquote(found[1]))


def test_the_app_records_a_sentence_and_colours_its_phones(address, microphone, tmp_path):
    report = browser_report(address, microphone, tmp_path)
    assert re.fullmatch(r"Score 1\.\d+ of 2, at \d+ words a minute", report["summary"])
    shown = dict(report["shown"])
    assert list(shown) == ["choose", "either", "blah", "or", "yellow"] and not report["images"]
    assert [phone for phone, _ in shown["yellow"]] == ["j", "ɛ", "l", "oʊ"]
    vowel, colour = shown["blah"][-1]
    assert vowel.startswith("\u0251") and colour in ("amber", "red")
    colours = [colour for phones in shown.values() for _, colour in phones]
    assert colours.count("green") > len(colours) / 2

    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("POST", "/score?text=hello", b"")
    response = connection.getresponse()
    assert (response.status, json.load(response)["problem"]) == (400, "the audio is empty")

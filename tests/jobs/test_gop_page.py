import html
import json
import re
import subprocess

import browser
import pytest

from pstrain import limits
from pstrain.jobs.gop import gop

MARKUP = "<img/src=x/onerror=document.title='run'>"
# Clicks the last phone, and reports what the page then plays. The timer holds virtual time back
# while the audio is being decoded.
PROBE = """<script>
const waiting = setInterval(() => { for (let i = 0; i < 3e5; i++); }, 5);
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  clearInterval(waiting);
  document.body.dataset.report = JSON.stringify({
    offset, duration, seconds: this.buffer.duration, title: document.title,
    playing: document.querySelector(".playing").title, images: document.images.length,
    text: document.body.innerText, names,
  });
};
const last = [...document.querySelectorAll(".timeline .phone")].at(-1), names = [last.innerText];
document.getElementById("ipa").click();
names.push(last.innerText);
last.click();
</script>"""


@pytest.fixture
def marked_up(model, corpus, tmp_path):
    """A page whose last sentence has markup for a word, and whose skipped one has some too."""
    first, _, last = corpus.texts
    corpus.define(f"{MARKUP} AO R")
    corpus.say(**{first: "<b>DIAL</b>", last: corpus.texts[last].replace(" OR ", f" {MARKUP} ")})
    return gop(model, **corpus.arguments, html=tmp_path / "page.html"), tmp_path / "page.html"


def test_the_page_marks_every_phone_and_escapes_all_text(marked_up):
    scores, path = marked_up
    text, phones = path.read_text(), [p for each in scores.utterances for p in each.phones]
    marks = re.findall(r'class="phone (\w+)" data-start="(\d+)"', text)
    assert marks == [(p.colour, str(p.start_ms)) for p in phones]
    assert scores.calibration.trust() in text and "100% of the words spoken" in text
    assert not re.search("<img|<b>|https?:", text)


def test_in_a_browser_a_click_plays_its_phone_and_markup_stays_text(marked_up, corpus, tmp_path):
    scores, path = marked_up
    path.write_text(path.read_text() + PROBE)
    command = browser.command(tmp_path)
    command += ["--virtual-time-budget=600000", "--dump-dom", path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    report = json.loads(html.unescape(re.search(r'data-report="([^"]*)"', shown)[1]))
    last = scores.utterances[-1]
    phone = last.phones[-1]
    assert report["offset"] == phone.start_ms / 1000
    assert report["duration"] == (phone.end_ms - phone.start_ms) / 1000
    assert report["seconds"] == pytest.approx(len(corpus.samples(last.id)) / 16000, abs=0.001)
    assert report["playing"].startswith(f"{phone.phone}:")
    assert report["names"] == [phone.phone, phone.ipa]
    assert (report["title"], report["images"]) == ("Pronunciation scores", 0)
    assert MARKUP in report["text"]
    assert "<b>DIAL</b>" in report["text"]


def test_a_full_page_says_what_it_leaves_out(model, corpus, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(limits, "PAGE_SECONDS", 1)
    assert len(gop(model, **corpus.arguments, html=tmp_path / "page.html").utterances) == 3
    assert "only the first 1 of 3" in (tmp_path / "page.html").read_text()
    assert "the page is full" in caplog.text

"""docs/linguists.md can be followed, from ELAN files of Czech words to their vowels' durations."""

import re
import subprocess
from pathlib import Path

import chapters
from annotation_files import Elan
from classic_projects import SCRIPTS_ONLY

import pstrain
from pstrain.formats.annotations import elan

PAGE = Path(__file__).resolve().parent.parent / "docs/linguists.md"


def write_stories(czech, folder):
    entries = map(str.split, (czech / "etc/czech.ipa.dic").read_text("utf-8").splitlines())
    spelling = {word: "".join(phones) for word, *phones in entries}
    corpus = pstrain.Corpus.read(czech, czech / "etc/text.txt")
    with_long_a = [each for each in corpus if "a\u02d0" in spelling[each.text][:-2]][:10]
    words = [*with_long_a, *corpus[5::36]]
    for name, own in ("frog", words[::2]), ("moon", words[1::2]):
        spans = chapters.record(folder / f"{name}.wav", own)
        document = Elan()
        document.tier("tx@Ann", participant="Ann")
        sentences = [
            document.timed(round(1000 * start), round(1000 * end), spelling[each.text])
            for (start, end), each in zip(spans, own, strict=True)
        ]
        document.tier("ft@Ann", parent="tx@Ann")
        for sentence in sentences:
            document.child(sentence, "a translation")
        document.save(folder / f"{name}.eaf")


def test_the_page_gives_the_durations_of_vowels(corpora, tmp_path):
    write_stories(corpora / "czech", tmp_path / "stories")
    page = PAGE.read_text("utf-8")
    shell, python = ("".join(re.findall(rf"(?s)```{x}\n(.*?)```", page)) for x in ("sh", "python"))
    done = subprocess.run(
        ["sh", "-ec", f"{shell}python - <<'EOF'\n{python}EOF\n"],
        cwd=tmp_path,
        env=SCRIPTS_ONLY | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert "are kept, from stories/frog.TextGrid" in done.stderr
    assert re.search(r"Inside words +\d+ +0 +100.0%", done.stdout)
    rows = [line.split("\t") for line in done.stdout.splitlines() if line.startswith("Ann\t")]
    median_ms = {vowel: int(median) for _, vowel, _, median in rows}
    assert 60 < median_ms["a"] < median_ms["a\u02d0"] / 1.3
    tiers = elan.read(tmp_path / "final/frog.eaf")
    assert tiers[:2] == elan.read(tmp_path / "stories/frog.eaf") and tiers[3].name == "phones"

"""The README's commands work, and so do the links between pages."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from classic_projects import SCRIPTS_ONLY

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.slow
def test_the_readmes_commands_work(small_project):
    """Those that install are left to bin/check-install, and bin/test is what runs this."""
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())
    lines = [line for line in "".join(blocks).splitlines() if not line.startswith("pip install")]
    assert all((ROOT / line.split()[0]).is_file() for line in lines if line.startswith("bin/"))
    script = "\n".join(line for line in lines if not line.startswith("bin/"))
    texts = small_project.lines("etc/demo_train.transcription")[:40]
    small_project.write_lines(
        "text.txt", (re.sub(r"<s> (.*) </s> \((.*)\)", r"\2 \1", t) for t in texts)
    )
    shutil.copyfile(next((small_project / "wav").glob("*/*.wav")), small_project / "speech.wav")
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=small_project.folder,
        env=SCRIPTS_ONLY,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stdout.count("Word error rate: ") == 2
    assert all((small_project / name / "means").exists() for name in ("my-model/model", "my-voice"))
    assert len(list((small_project / "aligned").rglob("*.TextGrid"))) == len(texts)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def links(page):
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        return {(page.parent / target).resolve() for target in targets}

    pages = set(ROOT.glob("docs/*.md"))
    assert pages <= links(ROOT / "README.md")
    broken = {
        (p.name, t.name) for p in [ROOT / "README.md", *pages] for t in links(p) if not t.exists()
    }
    assert not broken


def follow(name, demo_project, folder):
    """Run a page's commands and then its Python, and return what they print."""
    page = (ROOT / "docs" / name).read_text()
    shell, python = ("".join(re.findall(rf"(?s)```{x}\n(.*?)```", page)) for x in ("sh", "python"))
    shell = shell.replace("pstrain demo demo", f"ln -s {demo_project} demo")
    script = f"{shell}python - <<'EOF'\n{python}EOF\n"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=SCRIPTS_ONLY, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


@pytest.mark.slow
def test_the_page_on_using_a_model_can_be_followed(demo_project, tmp_path):
    printed = follow("using.md", demo_project, tmp_path)
    assert printed.splitlines().count("DIAL ZERO ZERO ONE FIVE PLEASE") == 4


@pytest.mark.slow
def test_the_page_on_grammars_can_be_followed(demo_project, tmp_path):
    printed = follow("grammars.md", demo_project, tmp_path)
    assert printed.splitlines().count("DIAL ZERO ZERO ONE FIVE PLEASE") == 2
    assert " DIAL_ZERO " in printed and " PLEASE " in printed

"""What a step can do. Each action is carried out, and recorded as a line of shell."""

import importlib
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from pstrain import files
from pstrain.changes import signature
from pstrain.cli.kinds import as_text
from pstrain.cli.output import echo
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError
from pstrain.files import read_json, write_json
from pstrain.formats.dictionary import Entry
from pstrain.formats.transcript import Line
from pstrain.runner.fingerprints import relative

Value = str | int | float | PurePath | tuple["Value", ...] | None
Flags = Mapping[str, Value]  # names without their dash


class Step:
    def __init__(self, root: Path, scratch: Path, fingerprint: str, n_threads: int) -> None:
        """Take up the checkpoint in `scratch` if it is of the same work, or else start afresh."""
        self.scratch = scratch  # for files that only this step needs; make it with mkdir
        self._root, self._fingerprint, self._n_threads = root, fingerprint, n_threads
        saved = read_json(scratch / "checkpoint")
        if saved.get("fingerprint") != fingerprint or not self._intact(saved["sizes"]):
            saved = {"lines": [], "state": None}
            shutil.rmtree(scratch, ignore_errors=True)
        self.lines: list[str] = saved["lines"]
        self.resumed: Any = saved["state"]

    def checkpoint(self, state: Any, needs: Iterable[Path]) -> None:
        """Save `state`, which comes back as `resumed` if the files that it `needs` are whole."""
        sizes = {str(relative(path, self._root)): path.stat().st_size for path in needs}
        saved = {"fingerprint": self._fingerprint, "lines": self.lines}
        write_json(self.scratch / "checkpoint", {**saved, "sizes": sizes, "state": state})

    def _intact(self, sizes: Mapping[str, int]) -> bool:
        return all((signature(self._root / name) or [-1])[0] == sizes[name] for name in sizes)

    def call(self, program: str, /, *groups: Flags, **flags: Value) -> Any:
        """Run a program in this process. A later flag replaces an earlier; None leaves it out."""
        main = importlib.import_module(f"pstrain.programs.{program}").main
        lists = {flag.name for flag in main.flags if flag.kind.is_list}
        merged = {f"-{name}": value for group in (*groups, flags) for name, value in group.items()}
        typed: dict[str, Any] = {}
        words = [program]
        for name, value in merged.items():
            if value is not None:
                items = value if isinstance(value, tuple) else (value,)
                # A list goes to the program whole, since the project's own path may hold commas.
                typed[name] = tuple(map(as_text, items)) if name in lists else as_text(value)
                words += [name, ",".join(self._word(item, name in lists) for item in items)]
        if any(flag.name == "-nthreads" for flag in main.flags):
            typed["-nthreads"] = str(self._n_threads)
        echo(f"$ {(line := shlex.join(words))}")
        result = main.call(typed)
        self.lines.append(line)
        return result

    def _word(self, value: Value, in_list: bool) -> str:
        """Return a script's word for a value. Programs expand $(NAME), and cut lists at commas."""
        if not isinstance(value, PurePath):
            return as_text(value)
        word = str(relative(value, self._root))
        if match := re.search(r"\$\(\w+\)" + "|," * in_list, word):
            folder = self._root / (word[: match.end()] + word[match.end() :].partition("/")[0])
            cause = f"the programs cannot take a name with '{match[0]}' in it; rename this"
            raise InputError(cause, folder)
        return word

    def _quoted(self, *paths: PurePath) -> str:
        names = (str(relative(path, self._root)) for path in paths)
        return shlex.join(f"./{name}" if name[0] == "-" else name for name in names)

    def mkdir(self, *folders: Path) -> None:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.lines.append(f"mkdir -p {self._quoted(*dict.fromkeys(folders))}")

    def copy(self, source: Path, target: Path) -> None:
        with files.writing(target) as draft:
            shutil.copyfile(source, draft)
        self.lines.append(f"cp {self._quoted(source, target)}")

    def write(self, target: Path, text: str) -> None:
        files.write_text(target, text)
        self.lines.append(f"printf %s {shlex.quote(text)} > {self._quoted(target)}")

    def write_lines(self, target: Path, lines: Iterable[object]) -> None:
        self.write(target, "".join(f"{line}\n" for line in lines))

    def write_entries(self, target: Path, entries: Iterable[Entry]) -> None:
        self.write_lines(target, (" ".join((entry.word, *entry.phones)) for entry in entries))

    def write_lists(
        self, fileids: Path | None, transcription: Path, listed: Sequence[ListedUtterance]
    ) -> None:
        self.mkdir((fileids or transcription).parent, transcription.parent)
        if fileids:
            self.write_lines(fileids, (each.entry for each in listed))
        self.write_lines(transcription, (Line(each.words, each.entry.id) for each in listed))

    def remove(self, *paths: Path) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
        self.lines.append(f"rm -f {self._quoted(*paths)}")

    def script(self) -> list[str]:
        return self.lines + [f"rm -r {self._quoted(self.scratch)}"] * self.scratch.exists()

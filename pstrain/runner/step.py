"""What a step can do. Each action is carried out, and recorded as a line of shell."""

import importlib
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from pstrain import files
from pstrain.cli.output import echo
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError
from pstrain.files import read_json, write_json
from pstrain.formats.dictionary import Entry
from pstrain.formats.transcript import Line

Value = str | int | float | PurePath | tuple["Value", ...] | None
Flags = Mapping[str, Value]  # names without their dash


def as_word(value: Value) -> str:
    if isinstance(value, tuple):
        return ",".join(map(as_word, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _check_names(value: Value, *, is_list: bool) -> None:
    """Programs expand $(NAME) in any value, and cut a list at its commas."""
    for path in value if isinstance(value, tuple) else (value,):
        if isinstance(path, PurePath) and (
            match := re.search(r"\$\(\w+\)" + "|," * is_list, str(path))
        ):
            folder = str(path)[: match.end()] + str(path)[match.end() :].partition("/")[0]
            raise InputError(
                f"the programs cannot take a name with '{match[0]}' in it; rename this",
                Path(folder),
            )


def _quoted(*paths: PurePath) -> str:
    return shlex.join(f"./{path}" if str(path)[0] == "-" else str(path) for path in paths)


class Step:
    def __init__(self, scratch: Path, fingerprint: str, n_threads: int) -> None:
        """Take up the checkpoint in `scratch` if it is of the same work, or else start afresh."""
        self.scratch = scratch  # for files that only this step needs; make it with mkdir
        self._fingerprint = fingerprint
        self._n_threads = n_threads
        saved = read_json(scratch / "checkpoint")
        if saved.get("fingerprint") != fingerprint or not _intact(saved["sizes"]):
            saved = {"lines": [], "state": None}
            shutil.rmtree(scratch, ignore_errors=True)
        self.lines: list[str] = saved["lines"]
        self.resumed: Any = saved["state"]

    def checkpoint(self, state: Any, needs: Iterable[Path]) -> None:
        """Save `state`, which comes back as `resumed` if the files that it `needs` are whole."""
        sizes = {str(path): path.stat().st_size for path in needs}
        saved = {"fingerprint": self._fingerprint, "lines": self.lines}
        write_json(self.scratch / "checkpoint", {**saved, "sizes": sizes, "state": state})

    def call(self, program: str, /, *groups: Flags, **flags: Value) -> Any:
        """Run a program in this process. A later flag replaces an earlier; None leaves it out."""
        merged = {name: value for group in (*groups, flags) for name, value in group.items()}
        words = [
            word
            for name, value in merged.items()
            if value is not None
            for word in (f"-{name}", as_word(value))
        ]
        line = shlex.join([program, *words])
        echo(f"$ {line}")  # into the step's log
        main = importlib.import_module(f"pstrain.programs.{program}").main
        for flag in main.flags:
            _check_names(merged.get(flag.name[1:]), is_list=flag.kind.placeholder.endswith(",..."))
        if any(flag.name == "-nthreads" for flag in main.flags):
            words += ["-nthreads", str(self._n_threads)]
        result = main.call(words)
        self.lines.append(line)
        return result

    def mkdir(self, *folders: Path) -> None:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.lines.append(f"mkdir -p {_quoted(*dict.fromkeys(folders))}")

    def copy(self, source: Path, target: Path) -> None:
        with files.writing(target) as draft:
            shutil.copyfile(source, draft)
        self.lines.append(f"cp {_quoted(source, target)}")

    def write(self, target: Path, text: str) -> None:
        files.write_text(target, text)
        self.lines.append(f"printf %s {shlex.quote(text)} > {_quoted(target)}")

    def write_lines(self, target: Path, lines: Iterable[object]) -> None:
        self.write(target, "".join(f"{line}\n" for line in lines))

    def write_entries(self, target: Path, entries: Iterable[Entry]) -> None:
        self.write_lines(target, (" ".join((entry.word, *entry.phones)) for entry in entries))

    def write_lists(
        self, fileids: Path, transcription: Path, listed: Sequence[ListedUtterance]
    ) -> None:
        self.mkdir(fileids.parent, transcription.parent)
        self.write_lines(fileids, (each.entry for each in listed))
        self.write_lines(transcription, (Line(each.words, each.entry.id) for each in listed))

    def remove(self, *paths: Path) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
        self.lines.append(f"rm -f {_quoted(*paths)}")

    def script(self) -> list[str]:
        return (
            [*self.lines, f"rm -r {_quoted(self.scratch)}"] if self.scratch.exists() else self.lines
        )


def _intact(sizes: Mapping[str, int]) -> bool:
    return all(Path(name).is_file() and Path(name).stat().st_size == sizes[name] for name in sizes)

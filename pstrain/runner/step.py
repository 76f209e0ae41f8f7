"""The actions that a training step can take, such as calling a program or writing a file.

Each action is carried out at once. It is also recorded as a shell command, for the script that
replays the run.
"""

import importlib
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from pstrain.cli.kinds import as_text
from pstrain.cli.output import echo
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.formats.text.transcript import Line
from pstrain.runner.fingerprints import relative
from pstrain.storage import files
from pstrain.storage.changes import signature
from pstrain.storage.files import read_json, write_json

Value = str | int | float | PurePath | tuple["Value", ...] | None
Flags = Mapping[str, Value]  # a program's flags, by name without the leading dash


class Step:
    """Carries out the actions of one training step, such as calling a program.

    Each action is also recorded as a shell command in `lines`. `scratch` is a folder for temporary
    files, which the step must create with `mkdir` if it needs it. `resumed` is the state that an
    interrupted run of this step saved with `checkpoint`, or None.
    """

    def __init__(self, root: Path, scratch: Path, fingerprint: str, n_threads: int) -> None:
        """Start a training step, resuming from the checkpoint in `scratch` if that is valid.

        `fingerprint` is a hash of the step's inputs. A checkpoint that was saved with other inputs
        is removed, and the step starts from the beginning.
        """
        self.scratch = scratch
        self._root = root
        self._fingerprint = fingerprint
        self._n_threads = n_threads
        saved = read_json(scratch / "checkpoint")
        if saved.get("fingerprint") != fingerprint or not self._intact(saved["sizes"]):
            saved = {"lines": [], "state": None}
            shutil.rmtree(scratch, ignore_errors=True)
        self.lines: list[str] = saved["lines"]
        self.resumed: Any = saved["state"]

    def checkpoint(self, state: Any, needs: Iterable[Path]) -> None:
        """Save `state`, which must be JSON data, so that an interrupted step can resume.

        The next run finds the state in `Step.resumed`, but only if the files in `needs` still exist
        and have the sizes that they have now.
        """
        sizes = {str(relative(path, self._root)): path.stat().st_size for path in needs}
        saved = {"fingerprint": self._fingerprint, "lines": self.lines}
        write_json(self.scratch / "checkpoint", {**saved, "sizes": sizes, "state": state})

    def _intact(self, sizes: Mapping[str, int]) -> bool:
        """Return whether every file of a checkpoint exists and has its recorded size."""
        for name, size in sizes.items():
            status = signature(self._root / name)
            if not status or status[0] != size:
                return False
        return True

    def call(self, program: str, /, *groups: Flags, **flags: Value) -> Any:
        """Run one of pstrain's programs, such as "bw", in this process, and return its result.

        The program's command-line flags come from the mappings in `groups`, and then from the
        keyword arguments. A later value replaces an earlier one. A flag whose value is None is left
        out.
        """
        main = importlib.import_module(f"pstrain.programs.{program}").main
        lists = {flag.name for flag in main.flags if flag.kind.is_list}
        merged = {f"-{name}": value for group in (*groups, flags) for name, value in group.items()}
        typed: dict[str, Any] = {}
        words = [program]
        for name, value in merged.items():
            if value is not None:
                items = value if isinstance(value, tuple) else (value,)
                # Pass a list as a tuple, not joined by commas: the project's path may have commas.
                typed[name] = tuple(map(as_text, items)) if name in lists else as_text(value)
                words += [name, ",".join(self._word(item, name in lists) for item in items)]
        if any(flag.name == "-nthreads" for flag in main.flags):
            typed["-nthreads"] = str(self._n_threads)
        line = shlex.join(words)
        echo(f"$ {line}")
        result = main.call(typed)
        self.lines.append(line)
        return result

    def _word(self, value: Value, in_list: bool) -> str:
        """Return the value of a program's flag as text, for the script that repeats the run.

        Raise InputError for a path that a program would misread: programs expand $(NAME), and they
        split a list at its commas. `in_list` says whether the flag takes a list.
        """
        if not isinstance(value, PurePath):
            return as_text(value)
        word = str(relative(value, self._root))
        forbidden = r"\$\(\w+\)|," if in_list else r"\$\(\w+\)"
        match = re.search(forbidden, word)
        if match:
            # Name the file or folder whose name has the forbidden text.
            folder = self._root / (word[: match.end()] + word[match.end() :].partition("/")[0])
            cause = f"the programs cannot take a name with '{match[0]}' in it; rename this"
            raise InputError(cause, folder)
        return word

    def _quoted(self, *paths: PurePath) -> str:
        """Return paths quoted for a shell command, and relative to the project's folder.

        A path that starts with "-" gets the prefix "./", so that it is not read as an option.
        """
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
        """Write a pronunciation dictionary."""
        self.write_lines(target, (" ".join((entry.word, *entry.phones)) for entry in entries))

    def write_lists(
        self, fileids: Path | None, transcription: Path, listed: Sequence[ListedUtterance]
    ) -> None:
        """Write the transcription of some utterances, and their file list if `fileids` is given."""
        self.mkdir((fileids or transcription).parent, transcription.parent)
        if fileids:
            self.write_lines(fileids, (utterance.entry for utterance in listed))
        self.write_lines(
            transcription, (Line(utterance.words, utterance.entry.id) for utterance in listed)
        )

    def remove(self, *paths: Path) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
        self.lines.append(f"rm -f {self._quoted(*paths)}")

    def script(self) -> list[str]:
        """Return the step's shell commands, ending with the removal of its scratch folder."""
        if self.scratch.exists():
            return [*self.lines, f"rm -r {self._quoted(self.scratch)}"]
        return list(self.lines)

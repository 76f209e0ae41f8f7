"""Show how far a run has come: a bar on a terminal, and plain lines elsewhere."""

from typing import TextIO


class Progress:
    """The interface of the displays of progress. This base class shows nothing."""

    def begin_stage(self, name: str) -> None:
        pass

    def say(self, line: str) -> None:
        """Report something finished."""

    def tick(self, line: str) -> None:
        """Report a part of the work in hand, such as one pass."""

    def make_room(self) -> None:
        """Clear the line, so that a warning can be printed."""

    def close(self) -> None:
        pass


class Lines(Progress):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def begin_stage(self, name: str) -> None:
        print(name, file=self._stream, flush=True)

    def say(self, line: str) -> None:
        print(f"  {line}", file=self._stream, flush=True)

    def tick(self, line: str) -> None:
        self.say(f"  {line}")


class Bar(Progress):
    def __init__(self, stream: TextIO, n_stage: int) -> None:
        from tqdm import tqdm

        self._stream = stream
        self._stage = ""
        layout = "{percentage:3.0f}%|{bar:12}| {elapsed} {desc}"
        self._bar = tqdm(
            total=n_stage, file=stream, leave=False, bar_format=layout, dynamic_ncols=True
        )

    def begin_stage(self, name: str) -> None:
        self._bar.update(bool(self._stage))
        self._stage = name
        self._bar.set_description_str(name)

    def say(self, line: str) -> None:
        self._bar.write(f"{self._stage}: {line}", self._stream)

    def tick(self, line: str) -> None:
        self._bar.set_description_str(f"{self._stage} {line}")

    def make_room(self) -> None:
        self._bar.clear()

    def close(self) -> None:
        self._bar.close()


class Aside(Progress):
    """Shows only the stages, as parts of another's work in hand."""

    def __init__(self, outer: Progress, label: str) -> None:
        self._outer, self._label = outer, label

    def begin_stage(self, name: str) -> None:
        self._outer.tick(f"{self._label}: {name}")


def on(stream: TextIO, n_stage: int) -> Progress:
    return Bar(stream, n_stage) if stream.isatty() else Lines(stream)

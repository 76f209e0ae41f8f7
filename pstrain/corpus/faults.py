"""Collect the faults of a corpus, and report each kind once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pstrain.corpus import causes
from pstrain.errors import InputError, describe, some_of


class Faults:
    """Errors, grouped by kind. Iteration gives every distinct case."""

    def __init__(self) -> None:
        self._by_kind: dict[str, dict[str, InputError]] = defaultdict(dict)

    def __iter__(self) -> Iterator[InputError]:
        return (error for cases in self._by_kind.values() for error in cases.values())

    def __bool__(self) -> bool:
        return bool(self._by_kind)

    def has(self, *kinds: str) -> bool:
        return any(kind in self._by_kind for kind in kinds)

    def add(self, *errors: InputError, kind: str = "") -> None:
        """Record errors. Without a `kind`, each one's cause decides its kind."""
        for error in errors:
            self._by_kind[kind or causes.kind(error.cause)].setdefault(str(error), error)

    @contextmanager
    def collecting(self, kind: str = "") -> Iterator[None]:
        """Record an error that ends the block, and go on."""
        try:
            yield
        except InputError as error:
            self.add(error, kind=kind)
        except OSError as error:
            self.add(InputError(describe(error)), kind=kind)

    def summary(self) -> list[InputError]:
        """Return one error for each kind."""
        return [once(list(cases.values())) for cases in self._by_kind.values()]

    def raise_all(self, advice: str = "") -> None:
        """Raise one error with a line for each kind, if there is any fault."""
        if self:
            first, *others = self.summary()
            cause = "\n".join((first.cause, *map(str, others)))
            raise InputError(cause + advice, first.path, first.line)


def once(errors: Sequence[InputError]) -> InputError:
    """Return the first of several errors of one kind, with a count and lines of the others."""
    first, *others = errors
    lines = [other.line for other in others if other.line and other.path == first.path]
    where = f": line {some_of(lines, 3)}" if lines else ""
    more = f" (and {len(others)} more like it{where})" if others else ""
    return InputError(first.cause + more, first.path, first.line)

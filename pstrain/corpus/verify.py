"""Check a corpus before training, and collect every problem with its file and line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.corpus import causes, feasibility, file_lists
from pstrain.corpus.feasibility import ModelSize
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.errors import InputError, describe, some_of
from pstrain.formats import control, dictionary, phone_list, transcript
from pstrain.formats.mdef import SILENCE
from pstrain.formats.transcript import END, START
from pstrain.text.lexicon import Lexicon

__all__ = ["CorpusFiles", "Findings", "ModelSize", "Remedies", "verify"]

MINUTES_FOR_TRIPHONES = 30
FRAMES_PER_GAUSSIAN = 20


@dataclass(frozen=True)
class CorpusFiles:
    fileids: Path
    transcription: Path
    dictionary: Path
    fillers: Path
    phones: Path


class Remedies(NamedTuple):
    """How advice names the settings of the command that gives it."""

    senones: str = "the number of tied states"
    densities: str = "the number of Gaussians"
    without_triphones: str = "train without triphones"
    unknown_words: str = "add each to the dictionary"
    # None if the command fits the number of tied states to the speech by itself.
    smaller_model: str | None = "use fewer tied states, or train without triphones"


_GENERAL = Remedies()


class _UnknownToken(NamedTuple):
    word: str
    n_use: int
    first_line: int


@dataclass
class Findings:
    errors: list[InputError] = field(default_factory=list)
    warnings: list[InputError] = field(default_factory=list)
    unknown: list[_UnknownToken] = field(default_factory=list)
    utterances: list[ListedUtterance] = field(default_factory=list)  # spelt as in the dictionary
    altered: bool = False  # whether `utterances` differs from what the files say
    phone_counts: Counter[str] = field(default_factory=Counter)
    n_frame: int = 0

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            problem = error if isinstance(error, InputError) else InputError(describe(error))
            if str(problem) not in map(str, self.errors):
                self.errors.append(problem)


def verify(
    corpus: CorpusFiles,
    count_frames: Callable[[control.ControlEntry], int],
    size: ModelSize | None = None,
    frame_rate: float = 100,
    *,
    skip_unknown: bool = False,
    remedies: Remedies = _GENERAL,
) -> Findings:
    """With `skip_unknown`, an unknown word is no error, and its utterances are left out."""
    found = Findings()
    phones = _read_phones(corpus.phones, found)
    lexicon = _read_lexicon(corpus, phones, found)
    lines = _read_lines(corpus.transcription, found)
    with found.collecting():
        found.utterances = list(file_lists.read(corpus.fileids, corpus.transcription))
    lengths: dict[control.ControlEntry, int] = {}
    with found.collecting():
        entries = [each.entry for each in found.utterances] or control.read(corpus.fileids)
        lengths = _count_frames(entries, corpus.fileids, count_frames, found)
    if lexicon and lines:
        spellings = _check_words(lines, corpus, lexicon, found)
        _report_unknown(corpus, lexicon, found, remedies, skip=skip_unknown)
        _check_encoding(corpus, lexicon, found)
        _tidy(spellings, corpus, lexicon, found)
        if not found.errors:
            _check_coverage(phones, corpus.phones, lexicon, found)
    if size:
        found.errors += feasibility.decoder_faults(size, len(phones), f"lower {remedies.senones}")
    if size and lexicon and not found.errors:
        spoken = ((each.entry.id, lengths[each.entry], each.words) for each in found.utterances)
        found.errors += feasibility.length_faults(spoken, lexicon, size)
        if size.n_senone:
            found.errors += feasibility.triphone_faults(
                lexicon, phones, size.n_state, corpus.dictionary, remedies.without_triphones
            )
    if size and not found.errors:
        _check_amount(size, len(phones), frame_rate, found, remedies)
    return found


def _summary(problems: Sequence[InputError]) -> list[InputError]:
    """Report each kind of problem once: its first case in full, a count, and some other places."""
    summaries = []
    for first, *others in causes.grouped(problems):
        places = [p.line if p.path == first.path else f"{p.path}:{p.line}" for p in others]
        more = f" ({len(others) + 1} in all; likewise at line {some_of(places, 3)})"
        summaries.append(InputError(first.cause + more * bool(others), first.path, first.line))
    return summaries


def _read_phones(path: Path, found: Findings) -> tuple[str, ...]:
    with found.collecting():
        phones = phone_list.read(path)
        spellings = defaultdict(list)
        for phone in phones:
            spellings[phone.lower()].append(phone)
        if SILENCE not in phones:
            hint = f", not {spellings['sil'][0]}" if "sil" in spellings else ""
            found.errors.append(InputError(f"silence must be listed as {SILENCE}{hint}", path))
        twins = [" and ".join(group) for group in spellings.values() if len(group) > 1]
        swapped = path.with_name(path.name.swapcase())
        if twins and swapped != path and swapped.exists() and swapped.samefile(path):
            cause = f"this file system ignores case, so the trees of {some_of(twins)} would collide"
            found.errors.append(InputError(f"{cause}; rename one of each pair", path))
        return phones
    return ()


def _read_lexicon(corpus: CorpusFiles, phones: Sequence[str], found: Findings) -> Lexicon | None:
    hash_is_phone = any(phone.startswith("#") for phone in phones)
    both = []
    for path in corpus.dictionary, corpus.fillers:
        with found.collecting():
            both.append(_read_entries(path, hash_is_phone, found))
    if len(both) < 2:
        return None
    lexicon = Lexicon(both[0], both[1], phones or None)
    found.errors += _summary(lexicon.conflicts)
    if absent := [marker for marker in (START, END) if marker not in lexicon.entries]:
        cause = f"needs the line {' and the line '.join(f'{m} {SILENCE}' for m in absent)}"
        found.errors.append(InputError(cause, corpus.fillers))
    return lexicon


def _read_entries(path: Path, hash_is_phone: bool, found: Findings) -> list[dictionary.Entry]:
    try:
        return dictionary.read(path, hash_is_phone=hash_is_phone)
    except InputError as error:
        # The reader stops at a word without phones. The other checks need the rest of the file.
        rows = [(n, line.split(" #")[0].split()) for n, line in files.read_lines(path)]
        rows = [(number, row) for number, row in rows if not row[0].startswith(("#", ";;"))]
        bare = [InputError(f"{row[0]} has no phones", path, n) for n, row in rows if not row[1:]]
        found.errors += _summary(bare) or [error]
        return [dictionary.Entry(row[0], tuple(row[1:]), path, number) for number, row in rows]


def _read_lines(path: Path, found: Findings) -> list[transcript.Line]:
    with found.collecting():
        lines = transcript.read(path)
        cause = f"has no id; a line should read: {START} SOME WORDS {END} (id)"
        found.errors += _summary([InputError(cause, path, x.number) for x in lines if not x.id])
        return lines
    return []


def _count_frames(
    entries: Sequence[control.ControlEntry],
    path: Path,
    count_frames: Callable[[control.ControlEntry], int],
    found: Findings,
) -> dict[control.ControlEntry, int]:
    unreadable, empty, lengths = [], [], {}
    for entry in entries:
        try:
            n_frame = count_frames(entry)
        except (InputError, OSError) as error:
            unreadable.append(InputError(describe(error), path, entry.line))
            continue
        end = n_frame if entry.last is None else min(n_frame, entry.last + 1)
        if end <= entry.first:
            empty.append(InputError(f"{entry.id} has no frames, and is skipped", path, entry.line))
        lengths[entry] = max(0, end - entry.first)
        found.n_frame += lengths[entry]
    found.errors += _summary(unreadable)
    if found.n_frame:
        found.warnings += _summary(empty)
    return lengths


def _check_words(
    lines: Sequence[transcript.Line],
    corpus: CorpusFiles,
    lexicon: Lexicon,
    found: Findings,
) -> dict[str, tuple[str, ...]]:
    """Return the dictionary's spelling of each token that it has."""
    uses = Counter(token for line in lines for token in line.words)
    first_line = {token: line.number for line in reversed(lines) for token in line.words}
    spellings, baseless, unusable = {}, [], {}
    for token, n_use in uses.items():
        try:
            words = lexicon.resolve(token)
        except InputError as error:
            baseless.append(error)
            continue
        if words is None:
            found.unknown.append(_UnknownToken(token, n_use, first_line[token]))
            continue
        spellings[token] = words
        try:
            for entry in (e for word in words for e in lexicon.pronunciations(word, every=True)):
                found.phone_counts.update(Counter(entry.phones * n_use))
        except InputError as error:
            unusable[token] = error
    found.errors += _summary(baseless) + _summary(list(unusable.values()))
    if not unusable:
        found.warnings += _summary(list(lexicon.unusable.values()))
    return spellings


def _report_unknown(
    corpus: CorpusFiles, lexicon: Lexicon, found: Findings, remedies: Remedies, *, skip: bool
) -> None:
    if not found.unknown:
        return
    first, *others = sorted(found.unknown, key=lambda each: -each.n_use)
    cause = f"{lexicon.explain_unknown(first.word)}; uses: {first.n_use}"
    if others:
        examples = some_of([f"{each.word} (line {each.first_line})" for each in others])
        cause += f"; {len(found.unknown)} words in all, with {examples}"
    if not skip:
        cause += f"; {remedies.unknown_words}"
    problem = InputError(cause, corpus.transcription, first.first_line)
    (found.warnings if skip else found.errors).append(problem)


def _check_encoding(corpus: CorpusFiles, lexicon: Lexicon, found: Findings) -> None:
    """Only warn: programs that decode through PocketSphinx's C interface can use such a model."""
    listed = ((entry.word, entry.path, entry.line) for entry in lexicon.entries.values())
    unknown = ((each.word, corpus.transcription, each.first_line) for each in found.unknown)
    found.warnings += feasibility.encoding_faults(listed) + feasibility.encoding_faults(unknown)


def _tidy(
    spellings: dict[str, tuple[str, ...]], corpus: CorpusFiles, lexicon: Lexicon, found: Findings
) -> None:
    """Respell the words, add missing sentence markers, and drop utterances of unknown words."""
    tidy, unmarked = [], []
    for utterance in found.utterances:
        if not all(token in spellings for token in utterance.words):
            continue
        words = tuple(word for token in utterance.words for word in spellings[token])
        marked = (START,) * (words[:1] != (START,)) + words + (END,) * (words[-1:] != (END,))
        if marked != words:
            cause = f"{START} or {END} is missing, and is added for training"
            unmarked.append(InputError(cause, corpus.transcription, utterance.line))
        tidy.append(ListedUtterance(utterance.entry, marked, utterance.line))
    found.warnings += _summary(unmarked)
    if lexicon.respelt:
        pairs = some_of([f"{token} as {word}" for token, word in lexicon.respelt.items()], 3)
        cause = f"read without regard to case or punctuation: {pairs}"
        found.warnings.append(InputError(cause, corpus.transcription))
    if (n_dropped := len(found.utterances) - len(tidy)) and not found.errors:
        cause = f"{n_dropped} of {len(found.utterances)} utterances are skipped for unknown words"
        (found.warnings if tidy else found.errors).append(InputError(cause, corpus.transcription))
    found.altered, found.utterances = tidy != found.utterances, tidy


def _check_coverage(phones: Sequence[str], path: Path, lexicon: Lexicon, found: Findings) -> None:
    if unheard := [phone for phone in phones if phone not in found.phone_counts]:
        lacking = set(unheard)
        words = [word for word, e in lexicon.entries.items() if not lacking.isdisjoint(e.phones)]
        cause = f"never spoken, so left untrained: {some_of(unheard, 20)}"
        affected = f"; this affects {some_of(words)}" if words else ""
        found.warnings.append(InputError(cause + affected, path))


def _check_amount(
    size: ModelSize, n_phone: int, frame_rate: float, found: Findings, remedies: Remedies
) -> None:
    """Warn if the speech cannot support a model of this size."""
    minutes = found.n_frame / frame_rate / 60
    if size.n_senone and minutes < MINUTES_FOR_TRIPHONES and remedies.smaller_model:
        cause = f"{minutes:.1f} minutes of speech is little for triphones; if errors are many"
        found.warnings.append(InputError(f"{cause}, {remedies.smaller_model}"))
    n_mixture = size.n_senone or n_phone * size.n_state
    share = found.n_frame / (n_mixture * size.n_density)
    if not size.continuous or share >= FRAMES_PER_GAUSSIAN:
        return
    n_gaussian = max(1, found.n_frame // FRAMES_PER_GAUSSIAN)
    advice = []
    if size.n_senone > n_gaussian:
        advice.append(f"{remedies.senones} to {n_gaussian}")
    if size.n_density > 1:
        n_density = 2 ** (max(1, n_gaussian // n_mixture).bit_length() - 1)
        advice.append(f"{remedies.densities} to {n_density}")
    cause = (
        f"{n_mixture} states of {size.n_density} Gaussians leave only {share:.1f} frames for each; "
        "add speech"
    )
    found.warnings.append(InputError(cause + f", or lower {' and '.join(advice)}" * bool(advice)))

"""Read a corpus's text for a search, with guesses for the words that the dictionary lacks."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pstrain import files, ownership
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, describe, some_of
from pstrain.formats.dictionary import Entry, base_word
from pstrain.hmm.checked_texts import checked_text
from pstrain.hmm.search import Skip
from pstrain.text import guessing
from pstrain.text.lexicon import Lexicon
from pstrain.text.phrases import SearchText

log = logging.getLogger(__name__)

Texts = dict[str, SearchText | Skip]  # by id


def read(corpus: Sequence[Utterance], lexicon: Lexicon, unknown_words: str) -> Texts:
    """Return each utterance's text, or why it has none. The lexicon gains the guesses."""
    if unknown_words not in guessing.CHOICES:
        raise UsageError(f"unknown_words takes {' or '.join(guessing.CHOICES)}")
    guess, texts = unknown_words == guessing.GUESS, Texts()
    guessing.complete(lexicon, (utterance.text for utterance in corpus), guess=guess)
    for utterance in corpus:
        try:
            texts[utterance.id] = checked_text(utterance, lexicon, catches_all=guess)
        except InputError as error:
            texts[utterance.id] = Skip(utterance.id, describe(error))
    usable = (text for text in texts.values() if isinstance(text, SearchText))
    if unknown := Counter(word for text in usable for word in text.unknown):
        names = [word for word, _ in unknown.most_common()]
        advice = guessing.advice(names, lexicon)
        log.warning("%s", f"matched as any speech, with no pronunciation: {some_of(names)}{advice}")
    return texts


def list_guesses(
    utterances: Iterable[Any], lexicon: Lexicon, output: Path | None, inputs: Iterable[Any]
) -> None:
    """Report the guesses that the audio chose, and write them beside an `output`."""
    guesses, listing = heard_guesses(utterances, lexicon), output and guesses_beside(output, inputs)
    if listing:
        write_guesses(guesses, listing)
    report_guesses(guesses, listing)


def heard_guesses(utterances: Iterable[Any], lexicon: Lexicon) -> list[Entry]:
    """Return the guesses that the audio chose in aligned or scored utterances, commonest first."""
    words = (word for utterance in utterances for word in utterance.words if word.guessed)
    uses = Counter((word.word, tuple(phone.phone for phone in word.phones)) for word in words)
    guesses = {
        (base_word(n), lexicon.entries[n].phones): lexicon.entries[n] for n in lexicon.guessed
    }
    return [guesses[key] for key, _ in uses.most_common() if key in guesses]


def report_guesses(guesses: Sequence[Entry], path: Path | None) -> None:
    if words := list(dict.fromkeys(base_word(entry.word) for entry in guesses)):
        listing = f"; {path} has them, for you to correct" if path else ""
        log.warning("%s", f"pronunciations were guessed ({len(words)}): {some_of(words)}{listing}")


def write_guesses(guesses: Sequence[Entry], path: Path) -> None:
    """Write the guesses, or remove our earlier list if there are none now."""
    ledger = ownership.beside(path)
    if guesses or (path.exists() and not ledger.is_users(path)):
        with ledger.writing([path]):
            if guesses:
                files.write_text(path, guessing.listing(guesses))


def guesses_beside(output: Path, inputs: Iterable[Any]) -> Path:
    """Return where an output's guesses go. A corrected file of them may be among the inputs."""
    path = output.with_suffix(f".{guessing.FILE}") if output.name != guessing.FILE else output
    if path.resolve() in {Path(name).resolve() for name in inputs if name}:
        return path.with_name(path.name.replace("guessed", "more-guessed"))
    return path

"""Build n-gram language models."""

import io
from collections.abc import Collection, Iterable

from pstrain.formats.transcript import END, START


def arpa(sentences: Iterable[Iterable[str]], vocabulary: Collection[str]) -> str:
    """Return a trigram model in ARPA form, with every word of `vocabulary` and no other."""
    from pocketsphinx.lm import ArpaBoLM

    known = set(vocabulary)
    lines = (" ".join((START, *(w for w in words if w in known), END)) for words in sentences)
    model = ArpaBoLM(text="\n".join(lines))
    counts = model.grams_1
    unseen = [word for word in vocabulary if word not in counts]
    # Together they weigh what the words seen once do, or a large dictionary would swamp the text.
    n_single = max(1, sum(count == 1 for count in counts.values()))
    counts.update(dict.fromkeys(unseen, min(1, n_single / max(1, len(unseen)))))
    model.compute()
    model.write(stream := io.StringIO())
    return stream.getvalue()

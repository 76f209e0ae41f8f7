"""Add a separate test corpus to a project's, so that the split can tell the two apart."""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus, untranscribed_in
from pstrain.corpus.utterance import Utterance
from pstrain.errors import some_of

log = logging.getLogger(__name__)

_MARK = {"pstrain part": "test"}  # in the metadata, which a recording's segments inherit


def joined(training: Corpus, tests: Corpus) -> Corpus:
    """Return both corpora as one. Speech that is in both is only tested."""
    tested = set(map(Utterance.sound_key, tests))
    if shared := [each.id for each in training if each.audio and each.sound_key() in tested]:
        log.warning("in the test corpus too, and so not trained on: %s", some_of(shared, 3))
    kept = [each for each in training if not each.audio or each.sound_key() not in tested]
    names = {Path(each.id).name.lower() for each in kept}
    clashes = any(Path(each.id).name.lower() in names for each in tests)
    marked = (
        replace(
            each, id=f"test-{each.id.replace('/', '-')}" if clashes else each.id, metadata=_MARK
        )
        for each in tests
    )
    return Corpus([*kept, *marked], untranscribed_in(training, tests), training.folder)


def ids(corpus: Corpus) -> list[str]:
    return [each.id for each in corpus if each.metadata == _MARK]

"""Finish the transcripts of single channels, on which other speakers may be faintly heard."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pstrain.corpus.utterance import Utterance
from pstrain.formats.audio.channel_powers import ChannelPowers
from pstrain.timings.timed_text import Transcript


def removed(
    transcripts: Iterable[Transcript], utterances: Iterable[Utterance]
) -> Iterator[Transcript]:
    """Yield each channel's transcript with its speaker, and without the words of other channels.

    `utterances` are what was transcribed. The transcript of a whole recording stays as it is.
    """
    by_id = {utterance.id: utterance for utterance in utterances}
    powers_of = functools.lru_cache(1)(ChannelPowers.of)
    for transcript in transcripts:
        utterance = by_id[transcript.id]
        if utterance.channel is None or utterance.audio is None:
            yield transcript
            continue
        powers = powers_of(utterance.audio)
        words = [
            word
            for word in transcript.words
            if word.stretch and not powers.is_crosstalk(utterance.channel, word.stretch.span)
        ]
        text = " ".join(word.word for word in words)
        yield replace(transcript, text=text, words=words, speaker=utterance.speaker)

"""Load the corpus, model and dictionary of a command that works on transcribed speech.

The functions `align`, `segment`, `adapt`, `gop` and `train_embedder` all use this module's `load`.
"""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TextIO

from pstrain import parallel
from pstrain.adaptation import foreign_phones, self_adaptation
from pstrain.adaptation.foreign_phones import ForeignPhones
from pstrain.adaptation.self_adaptation import Adapted
from pstrain.alignment import texts
from pstrain.alignment.texts import Texts
from pstrain.corpus import channel_speakers, kept_times, layouts
from pstrain.corpus.channel_speakers import Channels
from pstrain.corpus.corpus import Corpus, Tiers, read_with, tier_names, untranscribed_in
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.errors import InputError, Kind, UsageError
from pstrain.model import AcousticModel, as_model
from pstrain.storage.files import Place
from pstrain.text.dictionaries import Dictionaries, language_of, names_of
from pstrain.text.lexicon import Lexicon
from pstrain.text.phones import typed_ipa

log = logging.getLogger(__name__)

_UNREADABLE_PHONES = (
    "the dictionary's phones are not the model's, and do not look like IPA; "
    "if it is the right dictionary, say how to map them with --phone-map"
)


@dataclass(frozen=True)
class JobInputs:
    """The corpus, the acoustic model and the lexicon that a command such as `align` uses.

    The model and the lexicon are slow to load, so each is loaded on first use. The command can
    therefore report a bad output path without waiting for them.
    """

    corpus: Corpus
    test_corpus: Corpus  # empty unless the job was given a test set
    dictionaries: list[str]  # their paths or names; none stands for the model's own
    language: str | None  # in which numbers are read; None stands for the model's own
    unknown_words: str  # what to do with words that are out of vocabulary: one of oov.CHOICES
    n_threads: int
    text_files: list[Place | None]  # the transcripts and dictionaries: no output may replace one
    given_model: AcousticModel | Place
    # These two are set by `mapped`.
    foreign: ForeignPhones | None = None
    mapped_lexicon: Lexicon | None = None

    @cached_property
    def model(self) -> AcousticModel:
        return as_model(self.given_model)

    @cached_property
    def lexicon(self) -> Lexicon:
        return self.mapped_lexicon or self.model.lexicon(self.dictionaries, self.language)

    def read_texts(self) -> Texts:
        """Return each utterance's transcript, converted to the words that the aligner looks for.

        If pronunciations of unknown words are guessed, they are added to `self.lexicon`.
        """
        return texts.read(self.corpus, self.lexicon, self.unknown_words)

    def mapped(self, phone_map: Place | None) -> "JobInputs":
        """Return these inputs, with a model of the dictionary's phones if those are foreign.

        `phone_map` is the user's file that says how to map some of them.
        """
        all_texts = (utterance.text for utterance in (*self.corpus, *self.test_corpus))
        path = Path(phone_map) if phone_map else None
        # Adapting to foreign phones will need the same audio several times.
        foreign = foreign_phones.find(
            self.model.remembering_frames(), self.lexicon, all_texts, path
        )
        if not foreign:
            if 2 * len(self.lexicon.unusable) > len(self.lexicon.entries):
                log.warning("%s", _UNREADABLE_PHONES)
            elif self._has_ipa_for_english():
                log.warning("the text seems to be in IPA; if it is, give --dictionary letters")
            return self
        model = foreign.model(foreign.nearest())
        lexicon = self.lexicon.with_phones(
            model.phones, language_of(self.language, self.dictionaries)
        )
        return replace(self, given_model=model, foreign=foreign, mapped_lexicon=lexicon)

    def _has_ipa_for_english(self) -> bool:
        n_ipa = sum(typed_ipa.has_ipa(utterance.text) for utterance in self.corpus)
        is_english = not self.dictionaries and self.lexicon.language == "en"
        return is_english and 2 * n_ipa > len(self.corpus)

    def adapted(self, read: Texts, progress: TextIO | None, *, always: bool = False) -> Adapted:
        """Return the model, adapted to the corpus if its phones are foreign or `always` is set."""
        if not (self.foreign or always):
            return Adapted(self.model, None)
        model = self.model.remembering_frames()
        return self_adaptation.adapted(
            model, self.foreign, self.corpus, self.lexicon, read, self.n_threads, progress
        )


def load(
    model: AcousticModel | Place,
    *,
    corpus: Corpus | None,
    audio: Place | None,
    transcription: Place | None,
    tier: Tiers | None,
    dictionary: Dictionaries | None,
    language: str | None,
    unknown_words: str,
    jobs: int | None,
    test_audio: Place | None = None,
    test_transcription: Place | None = None,
    allows_no_text: bool = False,
    keep_times: bool | None = None,
    channels: Channels = False,
) -> JobInputs:
    """Read the corpus and any test set for a command, and return them with its other inputs.

    Warn about recordings that have no transcript. The arguments mean the same as in the public
    functions, such as `pstrain.align`. With `allows_no_text`, `audio` may have no text at all. The
    corpus is then its recordings, except for those of the test set. `keep_times` is None for a
    command that lacks that option.
    """
    has_text = True
    try:
        corpus = _read_corpus(corpus, audio, transcription, tier)
    except InputError as error:
        may_lack_text = allows_no_text and not (transcription or tier)
        if not (error.kind is Kind.NO_TEXT and may_lack_text and audio):
            raise
        has_text = False
        corpus = Corpus(layouts.recordings([Path(audio)]))
    corpus = channel_speakers.tied(corpus, channels)
    if keep_times is not None:
        corpus = kept_times.chosen(corpus, keep_times)
    if test_audio or test_transcription:
        choice = TierChoice(tier_names(tier))  # the test set's text need not have these tiers
        test_corpus = read_with(choice, test_audio or audio, test_transcription)
        choice.report()
        # The two corpora may share a folder, so a recording lacks text only if both lack it.
        Corpus([], untranscribed_in(corpus, test_corpus)).report_untranscribed()
        if not has_text:
            corpus = _without_recordings_of(test_corpus, corpus)
    else:
        test_corpus = Corpus([])
        corpus.report_untranscribed()
    dictionaries = names_of(dictionary)
    sources = {utterance.source for utterance in corpus}
    sources |= {utterance.marks.source for utterance in corpus if utterance.marks}
    return JobInputs(
        corpus=corpus,
        test_corpus=test_corpus,
        dictionaries=dictionaries,
        language=language,
        unknown_words=unknown_words,
        n_threads=jobs or parallel.usable_cores(),
        text_files=[transcription, *dictionaries, *sources],
        given_model=model,
    )


def _read_corpus(
    corpus: Corpus | None, audio: Place | None, transcription: Place | None, tier: Tiers | None
) -> Corpus:
    """Return `corpus` if it is given, or else read a corpus from `audio` and `transcription`."""
    if corpus is None:
        return Corpus.read(audio, transcription, tier)
    if audio or transcription or tier or not isinstance(corpus, Corpus) or not corpus:
        raise UsageError(
            "corpus must be a Corpus of utterances, in place of audio, transcription and tier"
        )
    return corpus


def _without_recordings_of(test_corpus: Corpus, corpus: Corpus) -> Corpus:
    tested = {utterance.audio.resolve() for utterance in test_corpus if utterance.audio}
    kept = [item for item in corpus if item.audio and item.audio.resolve() not in tested]
    if not kept:
        raise UsageError("every recording is in the test set; give others with --audio")
    return Corpus(kept)

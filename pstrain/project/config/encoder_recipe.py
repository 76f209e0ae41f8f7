"""The rules that choose the unset settings of a model whose front end is a pretrained encoder.

docs/encoder.md gives their reasons and their results.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe, usual_senones
from pstrain.project.config.settings import Settings
from pstrain.text.phones.phone_set import PhoneSet

# The layers to use, as shares of the encoder's depth. Whisper knows English so well that its last
# layer is best. Inner layers keep more of the sounds of a language that it does not know. They are
# always used for wav2vec2, whose last layers are fitted to its own training task.
LAST_DEPTHS = (1,)
INNER_DEPTHS: tuple[float, ...] = 1 / 2, 2 / 3
N_DIMENSION = 48  # the length of a feature vector
PROJECTION_HOURS = 2  # of speech, on which the projection is trained
# A small vocabulary lets the projection learn each word by heart, as it sounds in the training
# sentences. Lone words and a shared variance prepare the model for those words in other places.
FEW_WORDS = 300  # a corpus with more is often dictation, in which a shared variance adds errors
LONE_WORDS = 0.5  # for each second of speech
SHARED_VARIANCE_PRIOR = 1_000_000  # so many frames that all Gaussians get the pooled variance

# These features separate senones so well that log likelihoods differ far more than with cepstra.
# So the language model needs more weight, and the beams must be wider.
DECODER_SETTINGS = {
    **dict.fromkeys(("-lw", "-fwdflatlw", "-bestpathlw"), "26"),
    "-wip": "0.01",
    **dict.fromkeys(("-beam", "-pbeam", "-fwdflatbeam"), "1e-220"),
    **dict.fromkeys(("-wbeam", "-lpbeam", "-lponlybeam", "-fwdflatwbeam"), "1e-130"),
    # A model that fits its speech badly would keep too many paths inside those beams.
    "-maxhmmpf": "3000",
    "-maxwpf": "10",
    "-pl_window": "0",
    "-fwdflat": "no",
}


@dataclass(frozen=True)
class EncoderTraits:
    """The facts about an encoder that the rules need. A dry run may have only these defaults."""

    kind: str = "whisper"
    depth: int = 1  # its number of layers


class EncoderRecipe(TrainingRecipe):
    """A project's settings, filled in for a model with an encoder.

    `phones` are the project's phones. If they are ARPAbet, the language is taken to be English.
    """

    def __init__(
        self,
        settings: Settings,
        traits: CorpusTraits,
        encoder: EncoderTraits,
        phones: Sequence[str],
    ) -> None:
        self._is_english = PhoneSet([phone.upper() for phone in phones]).is_arpabet
        self._encoder = encoder
        super().__init__(settings, traits)

    def _choose_copies(self) -> None:
        # Augmented copies cost time and added errors, even in noise. So there are none unless the
        # user asks for them.
        training = self.settings.training
        asked = (
            training.copies,
            training.speeds,
            training.degraded_share,
            training.noises,
            training.rooms,
        )
        if any(asked):
            super()._choose_copies()
        else:
            self._fill("training", copies=0)

    def _choose_features(self) -> None:
        depth = self._encoder.depth
        if self._encoder.kind != "whisper":
            shares, why = INNER_DEPTHS, f"the encoder is {self._encoder.kind}"
        elif self._is_english:
            shares, why = LAST_DEPTHS, "the phones are English"
        else:
            shares, why = INNER_DEPTHS, "the phones are not ARPAbet"
        layers = sorted({max(1, round(share * depth)) for share in shares})
        self._fill("encoder", dimension=N_DIMENSION)
        if self._fill("encoder", layers=tuple(layers)):
            value = f"{' and '.join(map(str, layers))} of {depth}"
            self._explain("Layers of the encoder", value, why)

    def _choose_model(self) -> None:
        hours = self._traits.hours
        self._fill("training", for_grammars=not self._has_many_words)
        if self._traits.n_word < FEW_WORDS:
            self._fill("encoder", lone_words=LONE_WORDS)
            self._fill("training", variance_prior=SHARED_VARIANCE_PRIOR)
        n_senone = usual_senones(hours)
        if self._fill("training", senones=n_senone):
            self._explain("Senones of triphones", f"at most {n_senone}", f"{hours:.1f} hours")

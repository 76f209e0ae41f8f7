"""The rules that choose the unset settings of a model whose front end is a pretrained encoder.

docs/encoder.md has the measurements that support them.
"""

from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe, usual_senones
from pstrain.project.config.settings import Settings

# The layers that are joined, as shares of the encoder's depth. The last layer suits the languages
# that the encoder knows, and an inner one suits the others. Training weighs the two.
LAYER_DEPTHS = 5 / 6, 1
N_DIMENSION = 48  # the length of a feature vector
PROJECTION_HOURS = 2  # of speech and augmented copies, on which the projection is trained
SPEEDS = 1.1, 0.9, 1.05, 0.95, 1.0
MIN_COPIES = 1

# These features separate senones so well that log likelihoods differ far more than with cepstra.
# So the language model needs more weight, and the beams must be wider.
DECODER_SETTINGS = {
    **dict.fromkeys(("-lw", "-fwdflatlw", "-bestpathlw"), "24"),
    "-wip": "0.01",
    **dict.fromkeys(("-beam", "-pbeam", "-fwdflatbeam"), "1e-220"),
    **dict.fromkeys(("-wbeam", "-lpbeam", "-lponlybeam", "-fwdflatwbeam"), "1e-120"),
    # A model that fits its speech badly would keep too many paths inside those beams.
    "-maxhmmpf": "3000",
    "-maxwpf": "10",
    "-pl_window": "0",
    "-fwdflat": "no",
}


class EncoderRecipe(TrainingRecipe):
    """A project's settings, filled in for an encoder that has `depth` layers."""

    def __init__(self, settings: Settings, traits: CorpusTraits, depth: int) -> None:
        self._depth = depth
        super().__init__(settings, traits)

    def _usual_copies(self) -> tuple[int, tuple[float, ...], float]:
        # Each copy must pass through the encoder, so there are only as many as the projection uses.
        n_version = round(PROJECTION_HOURS / max(self._traits.hours, 1e-3))
        return min(len(SPEEDS), max(MIN_COPIES, n_version - 1)), SPEEDS, 1.0

    def _choose_features(self) -> None:
        layers = sorted({max(1, round(share * self._depth)) for share in LAYER_DEPTHS})
        if self._fill("encoder", layers=tuple(layers), dimension=N_DIMENSION):
            chosen = self.settings.encoder
            numbers = ", ".join(map(str, chosen.layers or ()))
            value = f"{chosen.dimension} values from the encoder's layers {numbers}"
            self._explain("Features", value, f"it has {self._depth} layers")

    def _choose_model(self) -> None:
        hours = self._traits.hours
        self._fill("training", for_grammars=not self._has_many_words)
        n_senone = usual_senones(hours)
        if self._fill("training", senones=n_senone):
            self._explain("Senones of triphones", f"at most {n_senone}", f"{hours:.1f} hours")

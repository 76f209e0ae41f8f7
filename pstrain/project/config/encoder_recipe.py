"""The rules that choose the unset settings of a model whose front end is a pretrained encoder.

docs/encoder.md has the measurements that support them.
"""

from dataclasses import replace

from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe, usual_senones
from pstrain.project.config.settings import Settings

LAYER_DEPTHS = (1,)  # the layers that are joined, as shares of the encoder's depth
N_DIMENSION = 40  # the length of a feature vector after the projection
PROJECTION_HOURS = 2  # of speech and augmented copies, on which the projection is solved
SPEEDS = 0.9, 1.1
N_COPY = 1
TIED_PASSES = 3

DECODER_SETTINGS = {
    **dict.fromkeys(("-lw", "-fwdflatlw", "-bestpathlw"), "18"),
    "-wip": "0.2",
    **dict.fromkeys(("-beam", "-pbeam", "-fwdflatbeam"), "1e-140"),
    **dict.fromkeys(("-wbeam", "-lpbeam", "-lponlybeam", "-fwdflatwbeam"), "1e-80"),
    "-pl_window": "0",
}


class EncoderRecipe(TrainingRecipe):
    """A project's settings, filled in for an encoder that has `depth` layers."""

    def __init__(self, settings: Settings, traits: CorpusTraits, depth: int) -> None:
        self._depth = depth
        super().__init__(settings, traits)

    def _choose_copies(self) -> None:
        n_copy = max(N_COPY, len(self.settings.training.speeds or ()))
        self._fill("training", copies=n_copy, speeds=SPEEDS, degraded_share=1.0)
        training = self.settings.training
        if training.tied.n_iterations is None:
            tied = replace(training.tied, n_iterations=TIED_PASSES)
            self.settings = replace(self.settings, training=replace(training, tied=tied))
            self.values["training.tied.n_iterations"] = TIED_PASSES

    def _choose_features(self) -> None:
        layers = sorted({max(1, round(share * self._depth)) for share in LAYER_DEPTHS})
        self._fill("training", lda_dimension=0)
        if self._fill("encoder", layers=tuple(layers), dimension=N_DIMENSION):
            chosen = self.settings.encoder
            numbers = ", ".join(map(str, chosen.layers or ()))
            value = f"layers {numbers} of {chosen.name}; LDA to {chosen.dimension}"
            self._explain("Features", value, f"it has {self._depth} layers")

    def _choose_model(self) -> None:
        hours = self._traits.hours
        self._fill("training", for_grammars=not self._has_many_words, variance_scale=1.0)
        self._fill("training", densities=4)
        n_senone = usual_senones(hours)
        if self._fill("training", senones=n_senone):
            self._explain("Senones of triphones", f"at most {n_senone}", f"{hours:.1f} hours")

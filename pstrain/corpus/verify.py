"""Old names, until their callers import them from their new places."""

from pstrain.corpus.file_lists import CorpusFiles
from pstrain.steps.model_size import Advice as Remedies
from pstrain.steps.model_size import ModelSize

__all__ = ["CorpusFiles", "ModelSize", "Remedies"]

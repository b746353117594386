"""The features that are comparable between prompts: they use no grade, class or LSA space."""

from collections.abc import Sequence

import numpy as np

from scoring.features.encoder_quality.extractor import QUALITY_FEATURES, compute_quality
from scoring.features.peg.extractor import KEYWORD_PROXY, PROXIES, ProxyExtractor
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.task import Markup, Task
from scoring.text.analysis import Analysis

# The number of keywords differs between prompts.
PORTABLE_PROXIES = tuple(name for name in PROXIES if name != KEYWORD_PROXY)


class PortableFeatures:
    """The portable features that apply to `task`, measured against its prompt and sources."""

    def __init__(self, task: Task, encoder_name: str | None) -> None:
        self._proxies = ProxyExtractor.from_task(task, PORTABLE_PROXIES)
        self._encoder_name = encoder_name
        self.specs: tuple[FeatureSpec, ...] = self._proxies.feature_specs + (
            QUALITY_FEATURES if encoder_name else ()
        )

    def compute_values(
        self, analyses: Sequence[Analysis], markups: Sequence[Markup], embeddings: Float32Array
    ) -> Float64Array:
        """Return shape (n_essays, len(`specs`)). `embeddings` has a row for each analysis."""
        values = self._proxies.compute_values(analyses, markups)
        if self._encoder_name is None:
            return values
        return np.hstack((values, compute_quality(self._encoder_name, embeddings)))

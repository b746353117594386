"""The feature extractor for the proxies."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.features.extractor import transform_batch
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.peg.counts import PromptVocabulary, ProxyCounts
from scoring.features.peg.proxies import compute_proxies
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.task import Markup, Task
from scoring.text.analysis import Analysis, analyse_text

_TABLES = tomllib.loads((files("scoring.features.peg") / "proxies.toml").read_text("utf-8"))
PROXIES = {
    name: FeatureSpec(name, *row) for table in _TABLES.values() for name, row in table.items()
}
PAGE_PROXIES = tuple(_TABLES["page"])
UNDERLINED_PROXY = "underlined_words"
KEYWORD_PROXY = "topic_keywords"

BATCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class ProxyExtractor:
    prompt_vocabulary: PromptVocabulary
    feature_specs: tuple[FeatureSpec, ...]

    @classmethod
    def from_task(
        cls, task: Task, names: Collection[str] = PROXIES, *, has_underlining: bool = False
    ) -> ProxyExtractor:
        """Return an extractor of those `names` that apply to the language and the task."""
        vocabulary = PromptVocabulary.from_task(task)
        applicable = set(
            compute_proxies(ProxyCounts([analyse_text("", task.language)], vocabulary))
        )
        if has_underlining:
            applicable.add(UNDERLINED_PROXY)
        return cls(vocabulary, tuple(PROXIES[name] for name in names if name in applicable))

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return np.asarray(self.compute_values([essay.analysis], [essay.markup])[0])

    def compute_values(
        self, analyses: Sequence[Analysis], markups: Sequence[Markup]
    ) -> Float64Array:
        """Return the proxies of `analyses`, with shape (n_essays, n_features)."""
        values = np.empty((len(analyses), len(self.feature_specs)))
        for start in range(0, len(analyses), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            counts = ProxyCounts(analyses[batch], self.prompt_vocabulary)
            proxy_values = compute_proxies(counts)
            # None, for a file format that does not store underlining, becomes NaN.
            proxy_values[UNDERLINED_PROXY] = counts.compute_rate(
                np.array([markup.underlined for markup in markups[batch]], float)
            )
            for column, spec in enumerate(self.feature_specs):
                values[batch, column] = proxy_values[spec.name]
        return values


@transform_batch.register
def _transform_proxy_batch(
    extractor: ProxyExtractor, essays: Sequence[PreprocessedEssay], space: Space
) -> Float64Array:
    return extractor.compute_values(
        [essay.analysis for essay in essays], [essay.markup for essay in essays]
    )


def fit_proxies(
    training_set: TrainingSet, names: Collection[str] = PROXIES
) -> tuple[ProxyExtractor, Float64Array]:
    """Return an extractor of `names`, and its training values, of shape (n_essays, n_features).

    Proxies that do not apply to the language, the task or the file formats are omitted.
    """
    has_underlining = any(essay.markup.underlined is not None for essay in training_set.essays)
    extractor = ProxyExtractor.from_task(training_set.task, names, has_underlining=has_underlining)
    return extractor, transform_batch(extractor, training_set.essays, training_set.space)

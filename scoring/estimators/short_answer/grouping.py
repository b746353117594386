"""Clustering of equivalent answers, so that a person can grade each group at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.estimators.short_answer.answers import AnswerPreprocessor, PreprocessedAnswer
from scoring.estimators.short_answer.contradictions import detect_contradiction
from scoring.estimators.short_answer.question import Unscorable
from scoring.estimators.short_answer.references import ReferenceAnswer

# An answer joins a group when it and the group's most typical answer each cover this much of the
# other, and neither contradicts the other.
MIN_COVERAGE = 0.72
MIN_COSINE = 0.6
MAX_CANDIDATE_GROUPS = 5


@dataclass(frozen=True)
class AnswerGroup:
    # Indices of the answers, with the most typical first.
    members: tuple[int, ...]
    unscorable: Unscorable | None = None


def group_answers(
    texts: Sequence[str],
    preprocessor: AnswerPreprocessor,
    prompt_stems: frozenset[str] = frozenset(),
) -> list[AnswerGroup]:
    """Return groups of `texts`, largest first. Words in `prompt_stems` are down-weighted."""
    unscorable: dict[Unscorable, list[int]] = defaultdict(list)
    indices_by_text: dict[str, list[int]] = defaultdict(list)
    answers: dict[str, PreprocessedAnswer] = {}
    for index, answer in enumerate(map(preprocessor.preprocess, texts)):
        if answer.unscorable:
            unscorable[answer.unscorable].append(index)
        else:
            indices_by_text[answer.normalized_text].append(index)
            answers.setdefault(answer.normalized_text, answer)
    references, duplicates = (
        [ReferenceAnswer(answer, prompt_stems) for answer in answers.values()],
        list(indices_by_text.values()),
    )
    groups = [
        AnswerGroup(tuple(index for member in members for index in duplicates[member]))
        for members in _cluster_by_leader(references, [len(indices) for indices in duplicates])
    ]
    groups += [AnswerGroup(tuple(members), reason) for reason, members in unscorable.items()]
    return sorted(groups, key=lambda group: -len(group.members))


def _cluster_by_leader(references: Sequence[ReferenceAnswer], counts: list[int]) -> list[list[int]]:
    """Return index groups by leader clustering, visiting answers in order of decreasing density."""
    if not references:
        return []
    embeddings = np.array([reference.answer.embedding for reference in references])
    cosines = embeddings @ embeddings.T
    densities = (cosines - MIN_COSINE).clip(0) @ counts
    groups: dict[int, list[int]] = {}
    for index in np.argsort(-densities, kind="stable").tolist():
        leaders = np.fromiter(groups, int, len(groups))
        nearest = leaders[np.argsort(-cosines[index, leaders])[:MAX_CANDIDATE_GROUPS]].tolist()
        equivalent_leaders = (
            leader
            for leader in nearest
            if cosines[index, leader] >= MIN_COSINE
            and _are_equivalent(references[leader], references[index])
        )
        groups.setdefault(next(equivalent_leaders, index), []).append(index)
    return list(groups.values())


def _are_equivalent(first: ReferenceAnswer, second: ReferenceAnswer) -> bool:
    matches = first.align(second.answer), second.align(first.answer)
    return all(match.coverage >= MIN_COVERAGE for match in matches) and not any(
        map(detect_contradiction, matches)
    )

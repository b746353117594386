"""An essay's outline: the central sentence and the matching section of each segment."""

import math

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.coverage import RELEVANCE_RANGE, compute_section_similarity
from scoring.feedback.results import OutlineEntry
from scoring.feedback.sentences import SentenceVectors, rescale_clipped
from scoring.feedback.source_material import SourceMaterial

MAX_CLUSTERS = 7
# The minimum mean relevance of a segment to a section for it to take the section's title.
MIN_TITLE_RELEVANCE = 0.3
# The minimum margin of that section's similarity over the median section's.
MIN_TITLE_MARGIN = 0.13
# Added to a notion's similarity, because a notion is more specific than a section.
NOTION_BONUS = 0.1


def build_outline(
    essay: SentenceVectors, material: SourceMaterial, is_off_topic: NDArray[np.bool_]
) -> tuple[OutlineEntry, ...]:
    """Return one entry per paragraph, as in Apex.

    With a single paragraph or no sections, sentences are clustered, as in Select-a-Kibitzer.
    """
    sentence_indices = np.flatnonzero(essay.has_enough_terms)
    if not len(sentence_indices):
        return ()
    segment_labels = essay.paragraph_indices[sentence_indices]
    if not material.sections or segment_labels[0] == segment_labels[-1]:
        segment_labels = _cluster_sentences(essay, sentence_indices)
    similarity = compute_section_similarity(essay.compute_similarity(material.sentences), material)
    relevance = rescale_clipped(similarity, *RELEVANCE_RANGE[essay.is_encoded])
    # The sections of one source have similar embeddings, so term overlap is added to separate them.
    similarity += compute_section_similarity(
        essay.compute_term_cosines(material.sentences), material
    )
    similarity += [NOTION_BONUS * (section.kind == "notion") for section in material.sections]
    points = []
    for label in np.unique(segment_labels):
        members = sentence_indices[segment_labels == label]
        weights = essay.total_weights[members]
        central = members[
            (essay.pairwise_similarity[np.ix_(members, members)] @ weights + weights / 2).argmax()
        ]
        unrelated = bool(np.average(is_off_topic[members], weights=weights) > 0.5)
        title = None
        if material.sections and not unrelated:
            mean_similarity = np.average(similarity[members], axis=0, weights=weights)
            nearest = int(mean_similarity.argmax())
            is_clear = (
                len(mean_similarity) < 3
                or mean_similarity[nearest] - np.median(mean_similarity) >= MIN_TITLE_MARGIN
            )
            if (
                is_clear
                and np.average(relevance[members, nearest], weights=weights) >= MIN_TITLE_RELEVANCE
            ):
                title = material.sections[nearest].title
        start, end = essay.spans[central]
        points.append(OutlineEntry(start, end, essay.get_text(central), title, unrelated))
    return tuple(sorted(points, key=lambda point: point.start))


def _cluster_sentences(essay: SentenceVectors, indices: NDArray[np.intp]) -> NDArray[np.int32]:
    """Return a label for each of `indices`, from Ward clustering into about sqrt(n) clusters."""
    cluster_count = min(round(math.sqrt(len(indices))), MAX_CLUSTERS)
    if cluster_count < 2:
        return np.zeros(len(indices), dtype=np.int32)
    from scipy.cluster.hierarchy import fcluster, linkage

    first, second = np.triu_indices(len(indices), 1)
    # The position term favours merging sentences that are close in the text.
    distances = (
        1
        - essay.pairwise_similarity[indices[first], indices[second]]
        + 0.3 * (second - first) / len(indices)
    )
    tree = linkage(np.sqrt(np.maximum(distances, 0)), "ward")
    return np.asarray(fcluster(tree, cluster_count, "maxclust"), dtype=np.int32)

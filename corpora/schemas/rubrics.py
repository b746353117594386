"""Inference of a rubric's scales and resolution rules from a table, for commands and imports."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, mode

from corpora.schemas.columns import ColumnMapping
from corpora.schemas.essays import EssayRow, has_summed_scores
from corpora.schemas.letters import LetterScale, guess_letter_scale
from corpora.schemas.score_cells import infer_scale
from corpora.tables.reader import Table
from scoring.errors import InputError
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale

# The scale of each trait by name, or None where it is to be inferred.
Rubric = Mapping[str, Scale | LetterScale | None]


def get_trait_columns(columns: ColumnMapping, trait: str) -> list[int]:
    """Return the indexes of the columns that hold ratings or scores of `trait`."""
    indexes = [rating.column for rating in columns.ratings if rating.trait == trait]
    return [*indexes, columns.scores[trait]] if trait in columns.scores else indexes


def infer_letter_scales(table: Table, columns: ColumnMapping, rubric: Rubric) -> Rubric:
    """Return `rubric` with a letter scale for each trait that has no scale and letter grades."""
    return {
        trait: scale or guess_letter_scale(table, get_trait_columns(columns, trait))
        for trait, scale in rubric.items()
    }


def get_letter_values(rubric: Rubric) -> dict[str, dict[str, float]]:
    """Return the numeric value of each letter grade, by trait, as `read_essays` takes them."""
    return {
        trait: scale.values for trait, scale in rubric.items() if isinstance(scale, LetterScale)
    }


def infer_resolution_rules(
    location: str, essays: Sequence[EssayRow], rubric: Rubric, rater_scale: Scale | None = None
) -> dict[str, ResolutionRule]:
    """Return the rule of each trait in `rubric`. `location` prefixes the message of an error."""
    try:
        return {
            trait: infer_resolution_rule(essays, trait, scale, rater_scale)
            for trait, scale in rubric.items()
        }
    except InputError as error:
        raise InputError(f"{location}: {error}") from error


def infer_resolution_rule(
    essays: Sequence[EssayRow],
    trait: str,
    scale: Scale | LetterScale | None = None,
    rater_scale: Scale | None = None,
) -> ResolutionRule:
    """Infer whether ratings of `trait` are summed, and `scale` and `rater_scale` if None.

    Letter grades are never summed, and raters use the same letters.
    """
    if isinstance(scale, LetterScale):
        return ResolutionRule(scale.scale, scale.scale)
    essay_ratings = [ratings for essay in essays if (ratings := essay.get_ratings(trait))]
    is_summed = has_summed_scores(essays, trait)
    ratings_per_score = mode(map(len, essay_ratings)) if is_summed else 1
    score_scale = scale or infer_scale(_collect_scores(essays, trait, ratings_per_score))
    if rater_scale:
        is_summed = is_summed or score_scale.maximum >= 2 * rater_scale.maximum > 0
        return ResolutionRule(score_scale, rater_scale, "sum" if is_summed else "mean")
    minimum = math.floor(score_scale.minimum / ratings_per_score)
    maximum = math.ceil(score_scale.maximum / ratings_per_score)
    values = {rating for ratings in essay_ratings for rating in ratings}
    if is_summed:
        # If `scale` is given, a rating outside it is an error and must not widen the rater scale.
        valid_values = {value for value in values if not scale or minimum <= value <= maximum}
        return ResolutionRule(score_scale, infer_scale(valid_values | {minimum, maximum}), "sum")
    if not scale and values:
        # Means of integer ratings may be halves, which are not points of the rater scale.
        return ResolutionRule(score_scale, infer_scale(values | {minimum, maximum}))
    return ResolutionRule(score_scale, score_scale)


def _collect_scores(essays: Sequence[EssayRow], trait: str, ratings_per_score: int) -> list[float]:
    """Return the final scores of `trait`, and the scores that unresolved ratings imply."""
    scores = [score for essay in essays if isinstance(score := essay.scores.get(trait), float)]
    unresolved = (essay.get_ratings(trait) for essay in essays if trait not in essay.scores)
    for ratings in filter(None, unresolved):
        scores += [aggregate(ratings) * ratings_per_score for aggregate in (fmean, min, max)]
    if not scores:
        noun = "score" if trait == "score" else f"score for {trait}"
        raise InputError(f"no essay has a {noun}, so give the scale, such as 1:6.")
    return scores

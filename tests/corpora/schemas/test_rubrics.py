"""Tests of rubric inference from tables."""

from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import read_essays
from corpora.schemas.rubrics import get_letter_values, infer_letter_scales, infer_resolution_rules
from corpora.tables.reader import read_table
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale


def test_letter_grades_are_not_summed_even_if_scores_equal_the_sums():
    table = read_table("a.csv", b"id,text,score,rater1,rater2\n1,One.,A,C,C\n2,Two.,C,D,D\n")
    columns = guess_columns(table)
    rubric = infer_letter_scales(table, columns, {"score": None})
    essays = read_essays(table, columns, get_letter_values(rubric))
    assert [essay.get_ratings("score") for essay in essays] == [(2, 2), (1, 1)]
    expected = ResolutionRule(Scale(0, 4), Scale(0, 4), "mean")
    assert infer_resolution_rules("a.csv", essays, rubric) == {"score": expected}

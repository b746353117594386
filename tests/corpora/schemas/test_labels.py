"""Tests of label canonicalization."""

from corpora.schemas.labels import LabelSpellings, canonicalize_subgroups


def test_variants_take_the_first_preferred_spelling():
    spellings = LabelSpellings(["Off task", "off task."])
    cells = [" OFF  TASK. ", "Ｏff task", "Question", "question.", " ", "."]
    expected = ["Off task", "Off task", "Question", "Question", "", "."]
    assert [spellings.canonicalize(cell) for cell in cells] == expected
    assert len(spellings) == 3


def test_a_final_period_distinguishes_subgroups():
    assert canonicalize_subgroups(["Ｆ", "f", "F.", ""]) == ["Ｆ", "Ｆ", "F.", ""]

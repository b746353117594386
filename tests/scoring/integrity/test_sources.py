"""Tests of sentence attribution to source documents."""

import pytest

from scoring.integrity.sources import fit_source_finder
from scoring.text.analysis import analyse_text

DOCUMENTS = [
    "Volcanoes erupt when magma rises through the crust.\n\n"
    "Lava cools into basalt rock near the vent.",
    "",
    "Honeybees dance to show where flowers grow.\n\n"
    "Workers store nectar in wax cells for the winter.",
    "Basalt is a dark rock. Builders crush basalt rock to make roads.",
]


def test_sentences_are_attributed_to_passage_or_none():
    text = "For winter the workers keep nectar in cells of wax. My sister plays the violin."
    attributed, unattributed = fit_source_finder(DOCUMENTS).attribute_sentences(analyse_text(text))
    (origin,) = attributed.origins
    assert origin.document == 2
    assert DOCUMENTS[2][slice(*origin.span)] == "Workers store nectar in wax cells for the winter."
    assert (text[slice(*unattributed.span)], unattributed.origins) == (
        "My sister plays the violin.",
        (),
    )


def test_origins_are_sorted_by_similarity():
    (attribution,) = fit_source_finder(DOCUMENTS).attribute_sentences(
        analyse_text("Lava cools to a dark basalt rock.")
    )
    assert [origin.document for origin in attribution.origins] == [0, 3]
    assert 1 >= attribution.origins[0].similarity > attribution.origins[1].similarity


@pytest.mark.parametrize("documents", [[], [""], ["The of and."], DOCUMENTS])
@pytest.mark.parametrize("text", ["", "?!", "Zebras gallop."])
def test_origins_are_empty_without_shared_terms(documents, text):
    attributions = fit_source_finder(documents).attribute_sentences(analyse_text(text))
    assert [entry.origins for entry in attributions] == [()] * len(analyse_text(text).sentences)

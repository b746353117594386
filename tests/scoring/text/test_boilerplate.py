"""Tests of name header and reference list detection."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.text.boilerplate import find_boilerplate

BODY = (
    "The dam should come out, because it is cracked and forty homes stand below it. In 1908 it "
    "powered a mill, but the mill closed long ago.\n\nRemoval also costs less than repair, and the "
    "herring would get back the streams that they lost."
)


def extract_boilerplate(text):
    return [(part.kind, text[part.start : part.end]) for part in find_boilerplate(text)]


@pytest.mark.parametrize(
    "header",
    [
        "Ana Diaz",
        "Name: ana diaz",
        "**Name:** Zoë O’Neil\r\n**Date:** 4/1/27",
        "Ana de la Cruz\n\nMs. Okafor\n\nEnglish 8, Period 3\n\n4 January 2027",
        "Diaz, Ana\nENG 101\nJanuary 4th, 2027",
        "Why the dam must go\nby Ana Diaz",
        "Jonas Müller\nKlasse 8b\n04.01.2027",
        "Essay 2: Ana Diaz",
    ],
)
@pytest.mark.parametrize("opening", ["", "Dear Town Council,\n", "Let the river run\n\n"])
def test_header_ends_before_title_or_greeting(header, opening):
    assert extract_boilerplate(f"{header}\n\n{opening}{BODY}") == [("header", header)]


@pytest.mark.parametrize(
    "references",
    [
        'Works Cited\nFerreira, Nadia. "Sick Rivers." Alder Post, 4 May 2026.\nThe Town Seal',
        "## References\n\nAbara, J., & Pruitt, W. (2025). Ponds and people:\n  a history. Corbin.",
        "Sources: www.example.org/dams",
        "Quellen:\n- https://example.org/wehr\n\nLiteratur\nMeier, Eva: Flüsse. Bonn 2020.",
        "[1] A report on the dam\n[2] The council's minutes",
        "https://example.org/dams",
    ],
)
def test_reference_list_is_detected(references):
    assert extract_boilerplate(f"{BODY}\n\n{references}\n") == [("references", references)]


def test_prose_after_reference_list_is_not_boilerplate():
    references = "Bibliography\nPruitt, Walter. Stones. 2019."
    assert extract_boilerplate(f"{BODY}\n{references}\n{' '.join(BODY.split()) * 2}") == [
        ("references", references)
    ]


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        f"Name: Ana Diaz. {' '.join(BODY.split())}",
        f"The Dam at Alder Falls\n{BODY}",
        f"Dear Town Council,\n{BODY}\nSincerely,\nAna Diaz",
        f"Eva Meier\nHauptstraße 4\n53111 Bonn\n04.01.2027\nSehr geehrte Frau Roth,\n{BODY}",
        f"{BODY}\nSources\nThe river has two.\nOne is a spring, and the other is a lake.",
        "Carbon Dioxide\nWater Vapour\nBoth trap heat.",
        "Class: a plan for objects\nObject: one instance",
    ],
)
def test_ordinary_text_has_no_boilerplate(text):
    assert extract_boilerplate(text) == []


TEXT_FRAGMENTS = [
    "Ana Diaz",
    "Name:",
    "References",
    "Sources:",
    "www.a.org",
    "2020",
    BODY,
    " ",
    "\n",
    "\r",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TEXT_FRAGMENTS, *"\n" * 4]) | st.text(max_size=3)).map("".join))
def test_boilerplate_spans_are_ordered_and_leave_body(text):
    spans = find_boilerplate(text)
    edges = [0, *(edge for part in spans for edge in (part.start, part.end)), len(text)]
    assert edges == sorted(edges)
    rest = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert bool(rest.strip()) == bool(text.strip())

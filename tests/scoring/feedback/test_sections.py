"""Tests of source segmentation by heading and by topic."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.feedback.config import MAX_SECTIONS
from scoring.feedback.sections import split_source, split_sources
from tests.support.feedback_samples import SOURCE

TITLES = ["Life in the hive", "Making honey", "Dangers"]
VOLCANOES = (
    "A volcano erupts when magma rises. Magma that leaves a volcano is lava. Hot lava and ash pour "
    "from the crater. The ash of a volcano darkens the sky. Lava cools around the crater. "
)
SAILING = (
    "A boat needs wind in its sails. The sailor turns the boat with a rudder. A strong wind tilts "
    "the mast and sails. The sailor steers the boat to harbour. The rudder keeps the mast upright. "
)


@pytest.mark.parametrize(
    "source_text",
    [SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE.replace("# ", ""), f"\ufeff{SOURCE}"],
    ids=["markdown", "crlf", "bare headings", "byte-order mark"],
)
def test_source_is_split_at_headings(source_text):
    sections = split_source(source_text, "en")
    assert [section.title for section in sections] == TITLES
    assert sections[1].text.startswith("Foragers")
    assert sections[1].text.endswith("winter.")


def test_document_title_is_not_a_section():
    source = "# Bees\n\nby A. Writer\n\n" + SOURCE.replace("# ", "## ")
    assert [section.title for section in split_source(source, "en")] == TITLES


def test_subheadings_are_dropped_above_heading_limit():
    chapter = "".join(f"## Point {number}\n\n{VOLCANOES}\n\n" for number in range(10))
    sections = split_source(f"# One\n\n{chapter}# Two\n\n{chapter}", "en")
    assert [section.title for section in sections] == ["One", "Two"]


def test_source_without_headings_is_split_at_topic_change():
    first, second = split_source(VOLCANOES * 3 + SAILING * 2, "en")
    assert second.start == len(VOLCANOES * 3)
    assert "volcano" in first.title
    assert "boat" in second.title or "sailor" in second.title


def test_split_sources_respects_max_sections():
    assert len(split_sources([SOURCE] * 40, "en")) <= MAX_SECTIONS


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([VOLCANOES, SAILING, "\n\n", "\r\n", "# Été 🐝\n", "...", "# "])))
def test_sections_are_exact_and_never_overlap(pieces):
    source, offset = "".join(pieces), 0
    for section in split_source(source, "en"):
        assert section.start >= offset
        offset = section.start + len(section.text)
        assert source[section.start : offset] == section.text != ""

"""Tests of the surface proxies' values and applicability."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.features.peg.extractor import PAGE_PROXIES, PROXIES, fit_proxies
from scoring.task import Markup, Task
from scoring.text.languages import LANGUAGES
from tests.support.heart_essays import TASK, build_training_set

MINIMAL_TASK = Task(TASK.traits)
# Twenty words, the minimum denominator of a rate, that contribute to none of the tested counts.
FILLER = "zebra " * 20


def extract_proxies(text, task=MINIMAL_TASK):
    extractor, values = fit_proxies(build_training_set([text], task=task))
    return {
        spec.name: value for spec, value in zip(extractor.feature_specs, values[0], strict=True)
    }


def count_occurrences(name, text, task=MINIMAL_TASK):
    """Return the count behind the proxy `name`, by inverting rate = sqrt(count per 100 words)."""
    values = extract_proxies(f"{text} {FILLER}", task)
    return round(values[name] ** 2 * values["words"] / 100, 6)


def test_peg_has_28_proxies_plus_length_root_and_keywords():
    assert len(PAGE_PROXIES) == 30
    assert PAGE_PROXIES[28:] == ("fourth_root_of_length", "topic_keywords")


@pytest.mark.parametrize(
    ("name", "text", "expected_count"),
    [
        ("parentheses", "a (b) c", 2),
        ("apostrophes", "It’s the dogs' bowl", 2),
        ("commas", "one, two, 3,000", 2),
        ("periods", "It is 2.5. Go.", 2),
        ("dashes", "one — two -- three - four", 3),
        ("colons", "note: 10:30", 1),
        ("semicolons", "a; b; c", 2),
        ("quotation_marks", '“one” "two"', 4),
        ("exclamation_marks", "Go! Now!", 2),
        ("question_marks", "Why?", 1),
        ("prepositions", "in the box on top", 2),
        ("connectives", "however and therefore", 2),
        ("spelling_errors", "a wierd freind of Zorblat", 2),
        ("relative_pronouns", "a man who saw it", 1),
        ("subordinating_conjunctions", "because although", 2),
        ("common_words", "people think giraffes", 2),
        ("hyphens", "a well-known one - two", 1),
        ("slashes", "and/or", 1),
    ],
)
def test_page_proxy_counts_occurrences(name, text, expected_count):
    assert count_occurrences(name, text) == expected_count


def test_length_proxies_equal_their_formulas():
    values = extract_proxies("Big dogs bark. An elephant walks very slowly.\n\nWe go.")
    letters = np.array([3, 4, 4, 2, 8, 5, 4, 6, 2, 2])
    assert (values["words"], values["fourth_root_of_length"]) == (10, 10**0.25)
    assert values["word_length"] == (letters.sum() + 42) / 20
    assert values["word_length_sd"] == pytest.approx(letters.std())
    assert math.expm1(values["sentence_length"]) == pytest.approx(10 / 3)
    assert math.expm1(values["sentence_length_sd"]) == pytest.approx(np.std([3, 5, 2]))
    assert math.expm1(values["paragraphs"]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("name", "high_text", "low_text"),
    [
        ("title", "My Dog\nHe barks. He digs.", "My dog sleeps.\nHe barks. He digs."),
        ("subject_openings", "He ran. Dogs bark.", "Slowly he ran. At night dogs bark."),
        ("subject_openings", "The dog ran. My cat sat.", "Slowly he ran. At night dogs bark."),
        ("end_punctuation", "He ran.\n\nWe sat.", "He ran\n\nWe sat"),
        ("lower_case_openings", "he ran. we sat.", "He ran. We sat."),
        ("lower_case_i", "So i ran.", "So I ran."),
        ("spacing_errors", "He ran , then sat.", "He ran, then sat."),
        ("run_on_sentences", "He ran " * 30, "He ran. " * 30),
        ("word_rarity", "A labyrinthine edifice.", "A big house."),
        ("ungrammatical_pairs", "They goes and we has.", "They are one of the people."),
        ("cohesion", "Dogs dig. Dogs bark.", "Dogs dig. Cats purr."),
    ],
)
def test_proxy_increases_with_measured_property(name, high_text, low_text):
    assert extract_proxies(high_text)[name] > extract_proxies(low_text)[name]


def test_topic_keyword_counts_once_across_synonyms_and_inflections():
    keyword_counts = [
        extract_proxies(text, TASK)["topic_keywords"]
        for text in (
            "A lower room.",
            "Lower chambers.",
            "A ventricle or lower chamber.",
            "Ventricles need oxygen.",
        )
    ]
    assert keyword_counts == [0, 1, 1, 2]


def test_non_words_do_not_increase_vocabulary_proxies():
    baseline = extract_proxies("The heart pumps.")
    padded = extract_proxies("The heart pumps xqzzt vrrbkn plorgth.")
    for name in ("different_words", "different_ideas", "information", "long_words"):
        assert padded[name] == baseline[name]


def test_source_word_is_not_a_spelling_error():
    assert (
        count_occurrences(
            "spelling_errors", "the glorf", replace(MINIMAL_TASK, sources=("A glorf.",))
        )
        == 0
    )


def test_underlining_proxy_requires_markup():
    training_set = build_training_set([FILLER, FILLER], task=MINIMAL_TASK)
    assert not fit_proxies(training_set, ["underlined_words"])[0].feature_specs
    essays = [
        replace(training_set.essays[0], markup=Markup(underlined=5)),
        replace(training_set.essays[1]),
    ]
    _, values = fit_proxies(replace(training_set, essays=essays), ["underlined_words"])
    assert values[0] == 5
    assert np.isnan(values[1])


@pytest.mark.parametrize(
    ("language", "present", "absent"),
    [
        ("en", "spelling_errors nouns lower_case_i names", ""),
        *(
            (code, "spelling_errors prepositions names", "nouns lower_case_i unusual_pairs")
            for code in ("fr", "es", "it", "pt")
        ),
        ("de", "spelling_errors prepositions", "nouns names stray_capitals"),
        ("und", "words commas word_length", "spelling_errors prepositions word_rarity syllables"),
    ],
)
def test_proxy_is_omitted_for_unsupported_language(language, present, absent):
    names = set(extract_proxies("Text.", replace(MINIMAL_TASK, language=language)))
    assert names >= set(present.split())
    assert names.isdisjoint(absent.split())


def test_task_proxies_are_omitted_without_prompt_sources_or_keywords():
    task_proxies = set(extract_proxies("Text.", TASK)) - set(extract_proxies("Text."))
    assert task_proxies >= {"prompt_words", "source_words", "borrowed_wording", "topic_keywords"}
    assert set(extract_proxies("Text.", TASK)) | {"underlined_words"} == set(PROXIES)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.text(max_size=60)
    | st.lists(st.sampled_from([*"a.,I7\n'", " the ", " oxygen"])).map("".join),
    st.sampled_from(list(LANGUAGES)),
)
def test_arbitrary_text_gives_same_proxy_names_and_finite_values(text, language):
    task = replace(TASK, language=language)
    values = extract_proxies(text, task)
    assert values.keys() == extract_proxies("", task).keys()
    assert all(map(math.isfinite, values.values()))

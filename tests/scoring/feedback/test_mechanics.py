"""Spelling, grammar and style."""

from functools import cache

import pytest

from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.suggestions import rank_corrections
from scoring.text.spelling import is_known_word
from tests.support.feedback_samples import SOURCE


@cache
def get_generator(critic, language):
    return FeedbackGenerator(
        FeedbackConfig(sources=(SOURCE,), language=language, critics=(critic,))
    )


def get_comments(critic, text, language="en"):
    unsorted = get_generator(critic, language).generate_feedback(text).comments
    return sorted(unsorted, key=lambda comment: comment.start)


@pytest.mark.parametrize(
    ("language", "text", "misspelt", "correction"),
    [
        ("en", "I stayed home becuase it rained.", "becuase", "because"),
        ("en", "We had alot of fun.", "alot", "a lot"),
        ("en", "They dont know.", "dont", "don't"),
        ("en", "Peaple like honey.", "Peaple", "People"),
        ("en", "She cut it with a nife and fork.", "nife", "knife"),
        ("en", "We flew to Japan and ate Japannese food.", "Japannese", "Japanese"),
        ("en", "The varoa mite is tiny.", "varoa", "varroa"),
        ("fr", "Je vais à l'ecole.", "ecole", "école"),
        ("fr", "Il y a beaucoups de fleurs.", "beaucoups", "beaucoup"),
        ("fr", "Elles cherchent de la nouriture.", "nouriture", "nourriture"),
    ],
)
def test_misspelling_is_reported_with_correction(language, text, misspelt, correction):
    (comment,) = get_comments("spelling", text, language)
    assert (comment.quote, comment.suggestions[0]) == (misspelt, correction)


@pytest.mark.parametrize(
    "text",
    [
        "My friend Oluwaseun came. Oluwaseun's dog stayed home.",
        "The varroa mite is in the source.",
        "My favourite colour of pyjamas is grey, said the naïve traveller.",
        "See https://www.beefactz.org/hivez or write to beekeepr@exampl.com today.",
        "She wrote 你好 and да on the board.",
        "The RSPB counted 3rd and CO2 levels on smartphones.",
    ],
)
def test_spelling_accepts_names_source_words_british_forms_and_urls(text):
    assert get_comments("spelling", text) == []


@pytest.mark.parametrize(
    ("language", "correct", "misspelt"),
    [
        ("fr", "butinent connaitre œuf", "etre tres parmis"),
        ("de", "fußballweltmeisterschaftsspiel", "vieleicht"),
        ("es", "cantábamos explicándoselo", "exelente"),
        ("it", "spiegandoglielo", "propio"),
    ],
)
def test_spelling_accepts_inflections_and_rejects_frequent_misspellings(
    language, correct, misspelt
):
    assert [
        word for word in f"{correct} {misspelt}".split() if is_known_word(word, language)
    ] == correct.split()


def test_suggestions_exclude_profanity():
    assert "shit" not in rank_corrections("shitt", "en").candidates


@pytest.mark.parametrize(
    ("text", "correction"),
    [
        ("Bread is made from weet and water.", "wheat"),
        ("We stood in the rain and got weet.", "wet"),
        ("The king lived in a stone catsle on the hill.", "castle"),
        ("The farmer drove his sheep and catsle to market.", "cattle"),
    ],
)
def test_first_suggestion_depends_on_context(essay_encoder, text, correction):
    (comment,) = get_comments("spelling", text)
    assert comment.suggestions[0] == correction


@pytest.mark.parametrize(
    ("language", "text", "expected_quote"),
    [
        ("en", "She ate a apple.", "a"),
        ("en", "He don't like honey.", "He don't"),
        ("en", "Many people is afraid of bees.", "people is"),
        ("en", "They did not went home.", "did not went"),
        ("en", "There is many flowers here.", "There is many"),
        ("en", "We saw the the queen.", "the the"),
        ("en", "Then i went home.", "i"),
        ("en", "It was raining. we went home early.", "we"),
        ("en", "Honey is sweeter then sugar.", "then"),
        ("fr", "Je pense que il a raison.", "que il"),
        ("fr", "Elle cueille des fleur.", "des fleur"),
        ("fr", "Ils mange du miel.", "Ils mange"),
    ],
)
def test_grammar_error_is_reported_with_span(language, text, expected_quote):
    assert [comment.quote for comment in get_comments("grammar", text, language)] == [
        expected_quote
    ]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Does he have a hive? Let it go. Tom and Ann have two."),
        ("en", "She had had a few days off, e.g. on Monday, and the colour came back."),
        ("en", "“Is it safe?” asked the boy. What they can do is wait."),
        ("fr", "Nous nous levons tôt pour les voir. Ont-ils peur des abeilles ? Ils les aiment."),
    ],
)
def test_correct_sentences_yield_no_grammar_comments(language, text):
    assert get_comments("grammar", text, language) == []


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("long-sentence", "We went out " + "and then there was a bee " * 8 + "too."),
        ("same-opening", "We saw a hive near the old barn. We ran to look at it. We got stung."),
        ("choppy", "Bees fly. Wasps sting. Ants dig. Moths flutter."),
        ("chat-word", "The bees are gonna leave."),
        (
            "overused-word",
            "It was a good day with good food, good games, good music and good pals.",
        ),
    ],
)
def test_style_critic_reports_expected_rule(rule, text):
    assert [comment.rule for comment in get_comments("style", text)] == [rule]

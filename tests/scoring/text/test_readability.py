"""Tests of syllable counts and readability formulas."""

import pytest

from scoring.text.analysis import analyse_text
from scoring.text.readability import compute_dale_chall, compute_flesch_ease
from scoring.text.syllables import count_syllables

SYLLABLES = {
    "en": "a:1 the:1 make:1 table:2 walked:1 wanted:2 horses:2 miles:1 lately:2 being:2 idea:3 "
    "nation:2 radio:3 people:2 beautiful:3 didn't:2 university:5 quiet:2 league:1 dead:1 "
    "creature:2",
    "de": "haus:1 straße:2 freunde:2 möglichkeit:3 universität:5",
    "fr": "table:1 école:2 maison:2 langue:1 université:5 oiseau:2",
    "es": "casa:2 ciudad:2 poeta:3 día:2 universidad:5 bueno:2",
    "it": "casa:2 paese:3 buono:2 università:5",
    "pt": "casa:2 coração:3 pão:1 universidade:6 saúde:3 pessoa:3",
}


@pytest.mark.parametrize("language", SYLLABLES)
def test_syllable_counts_match_examples(language):
    expected = dict(entry.split(":") for entry in SYLLABLES[language].split())
    assert {word: str(count_syllables(word, language)) for word in expected} == expected


@pytest.mark.parametrize(
    ("language", "text", "ease"),
    [
        ("en", "The cat sat on the table. It was happy.", 206.835 - 1.015 * 4.5 - 84.6 * 11 / 9),
        ("de", "Die Katze sitzt hier.", 180 - 4 - 58.5 * 5 / 4),
        ("fr", "Le chat dort ici.", 207 - 1.015 * 4 - 73.6 * 5 / 4),
        ("es", "El gato come pan.", 206.84 - 1.02 * 4 - 60 * 6 / 4),
        ("it", "Il gatto dorme qui.", 217 - 1.3 * 4 - 60 * 6 / 4),
        ("pt", "O gato come pão.", 248.835 - 1.015 * 4 - 84.6 * 6 / 4),
    ],
)
def test_flesch_ease_uses_language_coefficients(language, text, ease):
    assert compute_flesch_ease(analyse_text(text, language)) == pytest.approx(ease)


def test_dale_chall_matches_published_formula():
    text = analyse_text("The dog ate a sumptuous dinner. It was very lethargic.")
    assert compute_dale_chall(text) == pytest.approx(0.0496 * 5 + 0.1579 * 20 + 3.6365)


def test_dale_chall_counts_inflections_names_and_numbers_as_familiar():
    text = analyse_text("The 12 dogs jumped over Quillon.")
    assert compute_dale_chall(text) == pytest.approx(0.0496 * 6 + 3.6365)


def test_formulas_return_none_for_unsupported_input():
    assert compute_flesch_ease(analyse_text("?!")) is compute_dale_chall(analyse_text("")) is None
    assert compute_flesch_ease(analyse_text("Katten sover.", "und")) is None
    assert compute_dale_chall(analyse_text("Die Katze schläft.", "de")) is None

"""The prompt's language sets stemming, function words, rarity and spelling."""

from typing import NamedTuple

import numpy as np
import pytest

from scoring.errors import InputError
from scoring.text.analysis import analyse_text
from scoring.text.languages import (
    LANGUAGES,
    UNDETERMINED_LANGUAGE,
    load_word_lists,
    parse_language_code,
)
from scoring.text.words import TokenFlag


class Examples(NamedTuple):
    one_stem: str
    sentence: str
    content: str
    common_and_rare: str
    correct: str
    misspelt: str


EXAMPLES = {
    "en": Examples(
        "connect connected connecting connections",
        "She didn't put the book on their table, because it was wet.",
        "put book table wet",
        "house labyrinth",
        "neighbours realise children's emailed they're",
        "becuase thier alot definately recieve dont",
    ),
    "fr": Examples(
        "chanter chantez chantait chanté",
        "Elle n'a pas mis l'assiette sur leur table, parce qu'elle était sale.",
        "mis assiette table sale",
        "maison labyrinthe",
        "aujourd'hui œuvre mangerions réfléchissaient",
        "beacoup malgrés developement",
    ),
    "de": Examples(
        "Kind Kinder Kindern Kindes",
        "Sie hat das Buch nicht auf ihren Tisch gelegt, weil es nass war.",
        "Buch Tisch gelegt nass",
        "Haus Labyrinth",
        "größere Schwierigkeiten Hausaufgabenbetreuung vermieden",
        "nähmlich interresant Famillie Wohnug",
    ),
    "es": Examples(
        "cantar cantamos cantaba cantando",
        "Ella no puso el libro en su mesa, porque estaba mojado.",
        "puso libro mesa mojado",
        "casa laberinto",
        "niños comieron rápidamente canciones",
        "ablar jente nesesito",
    ),
    "it": Examples(
        "cantare cantiamo cantava cantato",
        "Lei non ha messo l'olio sul suo tavolo, perché era sporco.",
        "messo olio tavolo sporco",
        "casa labirinto",
        "città mangerebbero volentieri glielo",
        "pultroppo squola conoscienza",
    ),
    "pt": Examples(
        "cantar cantamos cantava cantando",
        "Ela não pôs o livro na sua mesa, porque estava molhado.",
        "pôs livro mesa molhado",
        "casa labirinto",
        "canções cantávamos ótimo rapidamente",
        "derrepente mecher porisso",
    ),
}
parametrize_language = pytest.mark.parametrize("language", EXAMPLES)


def join_tokens(analysis, mask):
    return " ".join(np.compress(mask, analysis.tokens))


def test_every_language_has_examples():
    assert {*EXAMPLES, UNDETERMINED_LANGUAGE} == set(LANGUAGES)


@parametrize_language
def test_inflections_share_a_stem(language):
    attributes = analyse_text(EXAMPLES[language].one_stem, language).token_attributes
    assert (len(set(attributes["stem"])), len(set(attributes["form"]))) == (1, 4)


@parametrize_language
def test_words_are_partitioned_into_function_and_content(language):
    analysis = analyse_text(EXAMPLES[language].sentence, language)
    assert (
        join_tokens(analysis, analysis.has_flags(TokenFlag.CONTENT)) == EXAMPLES[language].content
    )
    assert np.array_equal(
        analysis.has_flags(TokenFlag.CONTENT | TokenFlag.FUNCTION), analysis.is_word
    )
    assert np.count_nonzero(analysis.has_flags(TokenFlag.CAUSE)) == 1


@parametrize_language
def test_zipf_frequency_separates_common_and_rare_words(language):
    analysis = analyse_text(EXAMPLES[language].common_and_rare, language)
    common, rare = analysis.token_attributes["zipf"]
    assert common > 5 > 4 > rare > 0
    assert analysis.has_flags(TokenFlag.COMMON).tolist() == [True, False]


@parametrize_language
def test_misspellings_are_detected_in_each_language(language):
    examples = EXAMPLES[language]
    analysis = analyse_text(f"{examples.sentence} {examples.correct} {examples.misspelt}", language)
    assert join_tokens(analysis, analysis.get_misspelling_mask()) == examples.misspelt


@parametrize_language
def test_each_listed_word_is_one_lower_case_token(language):
    lists = load_word_lists(language)
    for words in (*lists.classes.values(), *lists.groups.values()):
        for word in words:
            before_vowel = f"{word}a" if word.endswith("'") else word
            assert analyse_text(before_vowel, language).tokens[0] == word == word.lower()
    assert lists.classes.keys() == load_word_lists("en").classes.keys()
    assert lists.groups.keys() == load_word_lists("en").groups.keys()


def test_undetermined_language_disables_stemming_stop_words_and_spelling():
    analysis = analyse_text("Hjertet pumper the pumps pump.", UNDETERMINED_LANGUAGE)
    assert len(set(analysis.token_attributes["stem"][analysis.has_flags(TokenFlag.CONTENT)])) == 5
    assert not analysis.get_misspelling_mask().any()


@pytest.mark.parametrize("spelling", ["de", "DE", "de-AT", "de_CH", " German "])
def test_parse_language_code_accepts_codes_and_names(spelling):
    assert parse_language_code(spelling) == "de"


def test_unknown_language_error_lists_choices():
    with pytest.raises(InputError, match="Use en, fr, de, es, it, pt, or und"):
        parse_language_code("Klingon")

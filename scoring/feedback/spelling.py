"""The spelling critic: words that are in no dictionary and are not names."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
from rapidfuzz.distance import OSA

from scoring.embeddings.transformer.essay_encoder import find_installed_english_encoder
from scoring.feedback.results import Finding
from scoring.feedback.source_material import SourceMaterial
from scoring.feedback.suggestions import Ranking, rank_corrections
from scoring.feedback.word_choice import score_replacements
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.resources import get_zipf_frequency
from scoring.text.spelling import FREQUENT_MISSPELLINGS
from scoring.text.words import TokenFlag

# A suggestion takes milliseconds, so only this many misspellings per text get suggestions.
MAX_SUGGESTION_LOOKUPS = 300
# The language model reranks the misspellings whose margin is below this, smallest first.
MAX_AMBIGUOUS_MARGIN = 5.0
# A lookup takes as long as the other feedback on `WORDS_PER_LOOKUP` words. A text gets the lookups
# that bring it up to `WORD_BUDGET` words, and at least `MIN_LOOKUPS`.
WORD_BUDGET, WORDS_PER_LOOKUP, MIN_LOOKUPS = 550, 30, 2
MAX_ACRONYM_LETTERS = 4
# A capitalised word this long and this rare is a misspelling, not a name, if it is one edit from a
# common word.
MIN_CHECKED_NAME_LETTERS, MAX_CHECKED_NAME_ZIPF, MIN_COMMON_WORD_ZIPF = 4, 2.0, 3.5
# From this length, two edits still identify the intended word.
MIN_TWO_EDIT_LENGTH = 8

# Words with digits or in another script are not checked.
_LATIN = re.compile("[a-z'\u00df-\u024f]+")

# Suggested corrections by the index of each misspelt token.
Misspellings = Mapping[int, list[str]]


def find_misspellings(analysis: Analysis, material: SourceMaterial) -> Misspellings:
    """Return suggestions by token index for unknown words, except names and source words."""
    language, forms = analysis.language, analysis.token_attributes["form"]
    lower = [token.lower() for token in analysis.tokens]
    unknown = analysis.has_flags(TokenFlag.UNKNOWN) & (find_key_indices(forms, material.forms) < 0)
    # A word that is capitalised in mid-sentence is treated as a name at every capitalised
    # occurrence.
    stems = analysis.token_attributes["stem"]
    is_name_token = np.isin(
        stems, stems[unknown & ~analysis.get_misspelling_mask()]
    ) & analysis.has_flags(TokenFlag.CAPITALISED)
    is_upper_case = analysis.has_flags(TokenFlag.UPPER_CASE)
    is_acronym = is_upper_case & (analysis.token_attributes["letters"] <= MAX_ACRONYM_LETTERS)
    # Between other upper-case words, a short word is not an acronym.
    is_acronym[1:-1] &= ~(is_upper_case[:-2] & is_upper_case[2:])
    known_indices = np.flatnonzero(
        analysis.has_flags(TokenFlag.CONTENT) & ~analysis.has_flags(TokenFlag.UNKNOWN)
    )
    context_words = material.words | {lower[token] for token in known_indices}

    suggestions_by_token: dict[int, list[str]] = {}
    rankings: dict[int, Ranking] = {}
    for rank, token in enumerate(
        np.flatnonzero(unknown & ~_find_address_tokens(analysis)).tolist()
    ):
        word = lower[token]
        is_frequent_misspelling = word in FREQUENT_MISSPELLINGS[language]
        is_name = is_name_token[token] and not is_frequent_misspelling
        if not _LATIN.fullmatch(word) or (is_acronym[token] and not is_frequent_misspelling):
            continue
        if is_name and (
            len(word) < MIN_CHECKED_NAME_LETTERS
            or get_zipf_frequency(word, language) > MAX_CHECKED_NAME_ZIPF
        ):
            continue
        suggestions = []
        if rank < MAX_SUGGESTION_LOOKUPS:
            before, after = lower[token - 1] if token else "", "".join(lower[token + 1 : token + 2])
            ranking = rank_corrections(word, language, before, after, context_words)
            suggestions = ranking.select_suggestions(language)
            if not is_name and ranking.margin < MAX_AMBIGUOUS_MARGIN:
                rankings[token] = ranking
        if not is_name or (
            suggestions and _is_misspelling_of(word, suggestions[0], language, material)
        ):
            suggestions_by_token[token] = suggestions
    return suggestions_by_token | _rerank_in_context(analysis, rankings, suggestions_by_token)


def get_corrections(analysis: Analysis, misspellings: Misspellings) -> dict[int, str]:
    """Return the first suggestion for each misspelling that has one, in the token's case."""
    return {
        token: match_case(analysis.tokens[token], suggestions[0])
        for token, suggestions in misspellings.items()
        if suggestions
    }


def _rerank_in_context(
    analysis: Analysis, rankings: Mapping[int, Ranking], misspellings: Misspellings
) -> dict[int, list[str]]:
    """Return new suggestions for the most ambiguous of `rankings`, by token index."""
    if (
        analysis.language != "en"
        or not rankings
        or (encoder := find_installed_english_encoder()) is None
    ):
        return {}
    corrections, reranked = get_corrections(analysis, misspellings), {}
    lookup_count = max((WORD_BUDGET - analysis.word_count) // WORDS_PER_LOOKUP, MIN_LOOKUPS)
    for token in sorted(rankings, key=lambda token: rankings[token].margin)[:lookup_count]:
        ranking = rankings[token]
        logits = score_replacements(encoder, analysis, token, ranking.candidates, corrections)
        reranked[token] = ranking.add_context_scores(logits).select_suggestions("en")
    return reranked


def generate_findings(analysis: Analysis, suggestions_by_token: Misspellings) -> Iterator[Finding]:
    # The priority grows with the misspelling rate.
    weight = min(3.5 + 50 * len(suggestions_by_token) / max(analysis.word_count, 1), 7.5)
    for token, suggestions in suggestions_by_token.items():
        word = analysis.tokens[token]
        cased = tuple(match_case(word, suggestion) for suggestion in suggestions)
        advice = "Say it slowly, or look it up."
        if cased:
            advice = f"Did you mean {' or '.join(f'“{suggestion}”' for suggestion in cased)}?"
        if word.istitle() and not analysis.is_sentence_start[token] and analysis.language != "de":
            advice += " If it is a name, it may be right as it is."
        message = f"Check the spelling of “{word}”. {advice}"
        yield Finding("misspelt", weight, message, *analysis.get_span(token, token + 1), cased)


def _is_misspelling_of(word: str, correction: str, language: str, material: SourceMaterial) -> bool:
    is_familiar = (
        get_zipf_frequency(correction, language) >= MIN_COMMON_WORD_ZIPF
        or correction in material.words
    )
    return is_familiar and OSA.distance(word, correction) <= 1 + (len(word) >= MIN_TWO_EDIT_LENGTH)


def _find_address_tokens(analysis: Analysis) -> np.ndarray:
    """Return a mask of the tokens that are part of a URL or an email address."""
    follows_space = np.concatenate(([True], analysis.starts[1:] > analysis.ends[:-1]))
    chunk_indices = follows_space.cumsum()[: len(analysis.tokens)]
    is_url_marker = np.isin(analysis.tokens, ("http", "https", "www", "com", "org"))
    return np.isin(
        chunk_indices,
        chunk_indices[
            is_url_marker
            | (analysis.has_flags(TokenFlag.HANDLE) & ~follows_space[: len(chunk_indices)])
        ],
    )


def match_case(word: str, suggestion: str) -> str:
    if len(word) > 1 and word.isupper():
        return suggestion.upper()
    if word[0].isupper() or suggestion.startswith("i'"):
        return suggestion[0].upper() + suggestion[1:]
    return suggestion

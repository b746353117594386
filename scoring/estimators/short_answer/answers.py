"""Preprocessing of short answers: spelling correction, clause segmentation and word vectors."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import Encoder, require_encoder
from scoring.embeddings.lsa.space import normalize_vectors
from scoring.estimators.short_answer.lexicon import is_non_answer, load_lexicon
from scoring.estimators.short_answer.question import Unscorable
from scoring.estimators.short_answer.spelling_correction import SpellingCorrector
from scoring.numerics.arrays import Float32Array
from scoring.similarity.hashed_ngrams import PROJECTION_WIDTH, hash_character_ngrams, project_terms
from scoring.similarity.term_vectors import compute_rarity
from scoring.text.analysis import Analysis, Span, analyse_text
from scoring.text.words import (
    TAG_NAMES,
    TOKEN_ATTRIBUTES_DTYPE,
    TokenFlag,
    get_attribute_encoder,
    stem_word,
)

MAX_TOKENS = 500
CLAUSE_PUNCTUATION_TAGS = frozenset(
    {"period", "comma", "question", "exclamation", "colon", "semicolon"}
)
CONJUNCTION_TAGS = frozenset({"coordinator", "subordinator"})
OPERATORS = frozenset("<>=+*^%&|≤≥≠×÷")
OPERATOR_ZIPF, REFERENCE_ZIPF = 5.5, 7.5
# Gibberish has a smaller fraction of real words. A token with this Zipf frequency counts as real.
MIN_REAL_WORD_FRACTION, MIN_WORD_ZIPF = 0.4, 2.5
MAX_DICTIONARY_LOOKUPS = 30


class AnswerWord(NamedTuple):
    form: str
    stem: str
    span: Span
    clause: int
    tag: str
    # Information weight, from 0.1 for "the" to 4 for a rare term.
    weight: float
    is_content: bool
    # True for a number, name or operator, which matches only its own stem.
    is_exact: bool


@dataclass(frozen=True, eq=False)
class PreprocessedAnswer:
    # Tokens and their attributes are spelling-corrected; offsets refer to the original text.
    analysis: Analysis
    words: tuple[AnswerWord, ...]
    # Shape (n_words, n_dimensions), with unit rows.
    vectors: Float32Array
    word_count: int
    is_truncated: bool
    unscorable: Unscorable | None

    @cached_property
    def stems(self) -> NDArray[np.str_]:
        return np.array([word.stem for word in self.words], dtype=str)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return np.array([word.weight for word in self.words])

    @cached_property
    def embedding(self) -> Float32Array:
        return normalize_vectors(self.vectors.sum(axis=0))

    @property
    def normalized_text(self) -> str:
        """Text that is equal for answers that differ only in spelling, case and punctuation."""
        return " ".join(word.form for word in self.words)


@dataclass(frozen=True)
class AnswerPreprocessor:
    encoder_name: str | None
    spelling_corrector: SpellingCorrector

    @cached_property
    def encoder(self) -> Encoder | None:
        return require_encoder(self.encoder_name) if self.encoder_name else None

    def preprocess(self, text: str) -> PreprocessedAnswer:
        """Return the preprocessed form of the first `MAX_TOKENS` tokens of `text`."""
        language = self.spelling_corrector.language
        full_analysis = analyse_text(text, language)
        original = full_analysis.select_tokens(np.arange(len(full_analysis.tokens)) < MAX_TOKENS)
        tokens = self.spelling_corrector.correct_tokens(original)
        attributes = np.frombuffer(
            b"".join(map(get_attribute_encoder(language), tokens)), dtype=TOKEN_ATTRIBUTES_DTYPE
        )
        corrected = Analysis(
            text,
            language,
            tokens,
            original.starts,
            original.ends,
            attributes,
            original.sentence_indices,
            original.paragraph_indices,
        )
        token_indices, words = _extract_words(corrected, original)
        unscorable = self._get_unscorable_reason(corrected, words)
        if self.encoder:
            vectors = self.encoder.encode_words(tokens)[token_indices]
        else:
            vectors = np.array([_embed_spelling(word.form) for word in words]).reshape(
                -1, PROJECTION_WIDTH
            )
        return PreprocessedAnswer(
            corrected,
            words,
            vectors,
            full_analysis.word_count,
            original is not full_analysis,
            unscorable,
        )

    def _get_unscorable_reason(
        self, corrected: Analysis, words: tuple[AnswerWord, ...]
    ) -> Unscorable | None:
        if not corrected.tokens:
            return "blank"
        if is_non_answer([word.form for word in words]) or set(corrected.tokens) == {"?"}:
            return "no_answer"
        if not corrected.word_count:
            return (
                None
                if any(self.spelling_corrector.has_word(word.form) for word in words)
                else "gibberish"
            )
        is_nonword = corrected.has_flags(TokenFlag.UNKNOWN) & (
            corrected.token_attributes["zipf"] < MIN_WORD_ZIPF
        )
        shortfall = MIN_REAL_WORD_FRACTION * corrected.word_count - (
            corrected.word_count - is_nonword.sum()
        )
        lookup_indices = (
            np.flatnonzero(is_nonword)[:MAX_DICTIONARY_LOOKUPS].tolist() if shortfall > 0 else []
        )
        misspelling_count = sum(
            self.spelling_corrector.is_plausible_word(corrected.tokens[index])
            for index in lookup_indices
        )
        return (
            "gibberish" if misspelling_count < min(shortfall, MAX_DICTIONARY_LOOKUPS / 3) else None
        )


def _extract_words(
    corrected: Analysis, original: Analysis
) -> tuple[list[int], tuple[AnswerWord, ...]]:
    """Return the token indices of the words and operators, and an `AnswerWord` for each."""
    language, text, digits = (
        corrected.language,
        corrected.text,
        load_lexicon(corrected.language).digits,
    )
    is_capitalized = original.has_flags(TokenFlag.CAPITALISED) & ~original.has_flags(
        TokenFlag.UPPER_CASE
    )
    # Capitals do not indicate names in German, or where most words are capitalised.
    capitals_indicate_names = language != "de" and is_capitalized.sum() * 2 <= original.word_count
    is_name = (is_capitalized & ~original.is_sentence_start & capitals_indicate_names).tolist()
    zipfs = corrected.token_attributes["zipf"].astype(float)
    zipfs[[form in OPERATORS for form in corrected.tokens]] = OPERATOR_ZIPF
    rarities = compute_rarity(zipfs, reference_zipf=REFERENCE_ZIPF).tolist()
    token_indices, words, clause = [], [], 0
    for index, (form, attributes) in enumerate(
        zip(corrected.tokens, corrected.token_attributes.tolist(), strict=True)
    ):
        _, _, token_flags, _, _, _, tag_number = attributes
        tag, (start, end) = TAG_NAMES[tag_number], corrected.get_span(index, index + 1)
        starts_line = bool(index) and "\n" in text[corrected.ends[index - 1] : start]
        clause += (
            starts_line
            or tag in CLAUSE_PUNCTUATION_TAGS
            or (tag in CONJUNCTION_TAGS and form != "than")
        )
        if not (token_flags & TokenFlag.WORD or form in OPERATORS):
            continue
        preceding = text[max(start - 2, 0) : start].rjust(2)
        if token_flags & TokenFlag.NUMBER and preceding[1] in "-−" and not preceding[0].isalnum():
            form, start = f"-{form}", start - 1
        is_content = not token_flags & TokenFlag.FUNCTION
        # "One" is more often a pronoun than a number.
        is_number = bool(token_flags & TokenFlag.NUMBER) or (form in digits and digits[form] != "1")
        is_exact = (
            is_number or form in OPERATORS or (is_content and (is_name[index] or tag == "name"))
        )
        word_stem = digits.get(form) or (
            _normalize_number(form) if is_number else stem_word(form, language)
        )
        weight = rarities[index] if is_content else 0.2 * rarities[index]
        token_indices.append(index)
        words.append(
            AnswerWord(form, word_stem, (start, end), clause, tag, weight, is_content, is_exact)
        )
    return token_indices, tuple(words)


def _normalize_number(form: str) -> str:
    """Return a canonical form of a number, equal for 1,000 and 1000, or for 2.50 and 2.5."""
    try:
        is_grouped = len(form.rpartition(",")[2]) == 3
        return f"{float(form.replace(',', '' if is_grouped else '.')):.15g}"
    except ValueError:
        return form


@lru_cache(20_000)
def _embed_spelling(form: str) -> Float32Array:
    """Return a projection of the character n-grams of `form`, for use without an encoder."""
    return project_terms(hash_character_ngrams(form))

"""The proxy formulas. A proxy that does not apply to the language or the task is omitted.

Counts that grow with length enter as square roots, which are closer to linear in the grade. The
constants in ratios are pseudo-counts, which shrink a very short text's value towards a typical one.
"""

from collections.abc import Iterator

import numpy as np
from numpy import log1p, sqrt
from numpy.typing import NDArray

from scoring.features.peg.counts import BORROWED_NGRAM_LENGTH, ProxyCounts
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.bigram_model import load_english_bigram_index, load_english_bigrams
from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.text.ngram_keys import compute_ngram_keys
from scoring.text.words import TAG, TokenFlag, hash_word

ProxyValues = Iterator[tuple[str, NDArray[np.number]]]

PUNCTUATION_RATES = {
    "parentheses": "parenthesis",
    "commas": "comma",
    "periods": "period",
    "colons": "colon",
    "semicolons": "semicolon",
    "quotation_marks": "quote",
    "exclamation_marks": "exclamation",
    "question_marks": "question",
    "slashes": "slash",
    "numbers": "number",
}
CLOSED_CLASS_RATES = {
    "prepositions": "preposition",
    "relative_pronouns": "relative",
    "subordinating_conjunctions": "subordinator",
    "pronouns": "pronoun",
    "determiners": "determiner",
    "coordinators": "coordinator",
    "auxiliaries": "auxiliary",
    "negations": "negation",
}
OPEN_CLASS_RATES = {
    "nouns": ("noun", "plural"),
    "present_verbs": ("verb", "verb_s"),
    "past_verbs": ("past",),
    "participles": ("participle",),
    "gerunds": ("gerund",),
    "adjectives": ("adjective", "comparative"),
    "adverbs": ("adverb",),
}
GROUP_RATES = {
    "connectives": TokenFlag.CONNECTIVE,
    "common_words": TokenFlag.COMMON,
    "content_words": TokenFlag.CONTENT,
    "causes": TokenFlag.CAUSE,
    "evidence": TokenFlag.EVIDENCE,
    "contrasts": TokenFlag.CONTRAST,
    "sequences": TokenFlag.SEQUENCE,
    "conclusions": TokenFlag.CONCLUSION,
    "first_person": TokenFlag.FIRST_PERSON,
    "second_person": TokenFlag.SECOND_PERSON,
    "back_references": TokenFlag.ANAPHOR,
    "modals": TokenFlag.MODAL,
}
LINKING_WORD_FLAGS = (
    TokenFlag.CONNECTIVE
    | TokenFlag.SEQUENCE
    | TokenFlag.CONTRAST
    | TokenFlag.CAUSE
    | TokenFlag.CONCLUSION
)
MAX_TITLE_TOKENS = 12
SENTENCE_LENGTH_RANGE = (8, 35)
# Above this sum of Zipf frequencies, a grammatical word pair is expected to be in the bigram list.
FREQUENT_PAIR_ZIPF = 11.3
# Shifts log10(count) - summed Zipf frequencies to about 0 for independent words.
PMI_OFFSET = 2.8


def compute_proxies(batch: ProxyCounts) -> dict[str, NDArray[np.number]]:
    """Return the values of each applicable proxy by name, with shape (n_essays,)."""
    groups = [
        _compute_length_proxies,
        _compute_sentence_proxies,
        _compute_punctuation_proxies,
        _compute_task_overlap_proxies,
    ]
    if batch.language != UNDETERMINED_LANGUAGE:
        groups += [
            _compute_word_choice_proxies,
            _compute_function_word_proxies,
            _compute_spelling_proxies,
        ]
    if batch.language == "en":
        groups.append(_compute_english_grammar_proxies)
    return {name: values for group in groups for name, values in group(batch)}


def _compute_length_proxies(batch: ProxyCounts) -> ProxyValues:
    word_counts = batch.word_counts
    distinct_stems = batch.distinct_stem_counts
    vocabulary = batch.vocabulary
    counts = batch.stem_counts
    lengths = batch.letters.compress(batch.is_word).astype(np.intp)
    letters = batch.words.sum(lengths)
    distinct_forms = batch.tokens.count_distinct(batch.forms, batch.is_word & ~batch.is_misspelt)
    content_lengths = batch.letters[batch.first_occurrences]
    yield "words", word_counts
    yield "fourth_root_of_length", sqrt(sqrt(word_counts))
    yield "letters", sqrt(sqrt(letters))
    yield "different_words", sqrt(distinct_forms)
    yield "different_ideas", sqrt(distinct_stems)
    yield "lexical_diversity", distinct_forms / sqrt(np.maximum(word_counts, 1))
    yield "words_used_once", vocabulary.count(counts == 1) / (distinct_stems + 5)
    yield "favourite_words", vocabulary.sum_largest(counts, 3) / (vocabulary.sum(counts) + 10)
    yield "word_length", (letters + 42) / (word_counts + 10)
    yield "word_length_sd", batch.words.std(lengths)
    yield "content_word_length", (vocabulary.sum(content_lengths) + 30) / (distinct_stems + 5)
    yield "long_words", sqrt(vocabulary.count(content_lengths >= 7))
    yield "very_long_words", sqrt(vocabulary.count(content_lengths >= 9))


def _has_title(analysis: Analysis) -> bool:
    if not analysis.tokens or not analysis.paragraph_indices[-1]:
        return False
    stop = analysis.paragraph_bounds[1]
    return bool(stop <= MAX_TITLE_TOKENS and analysis.is_word[stop - 1])


def _compute_sentence_proxies(batch: ProxyCounts) -> ProxyValues:
    sentences, lengths = batch.sentence_starts, batch.sentence_lengths
    min_length, max_length = SENTENCE_LENGTH_RANGE
    openings = sentences.count_distinct(batch.forms.compress(batch.opens_sentence))
    paragraphs = [
        analysis.paragraph_indices[-1] + 1 if analysis.tokens else 0 for analysis in batch.analyses
    ]
    yield "title", np.array([_has_title(analysis) for analysis in batch.analyses], dtype=float)
    yield "paragraphs", log1p(paragraphs)
    yield "sentences", sqrt(batch.sentence_counts)
    yield "sentence_length", log1p(batch.word_counts / batch.sentence_counts)
    yield "sentence_length_sd", log1p(sentences.std(lengths))
    yield "longest_sentence", log1p(sentences.sum_largest(lengths, 1))
    yield "full_sentences", sqrt(sentences.count((lengths >= min_length) & (lengths <= max_length)))
    yield (
        "short_sentences",
        batch.compute_sentence_fraction(sentences.count(lengths < min_length - 1)),
    )
    run_on = sentences.sum(lengths * (lengths > max_length))
    yield "run_on_sentences", run_on / np.maximum(batch.word_counts, 1)
    yield "different_openings", sqrt(openings)
    yield "repeated_openings", batch.compute_sentence_fraction(sentences.sizes - openings)
    occurrences = batch.tokens.select(batch.is_vocabulary)
    sentence_indices = batch.batch_sentence.compress(batch.is_vocabulary).astype(np.uint64)
    stem_sentence_keys = occurrences.qualify_keys(
        batch.stems.compress(batch.is_vocabulary) + sentence_indices
    )
    is_in_previous = (
        find_key_indices(stem_sentence_keys - np.uint64(1), np.sort(stem_sentence_keys)) >= 0
    )
    yield (
        "cohesion",
        batch.compute_sentence_fraction(
            occurrences.count_distinct(sentence_indices, is_in_previous)
        ),
    )


def _compute_punctuation_proxies(batch: ProxyCounts) -> ProxyValues:
    tokens, is_word = batch.tokens, batch.is_word
    for name, tag in PUNCTUATION_RATES.items():
        yield name, batch.compute_rate(batch.count_tags(tag))
    apostrophes = batch.count_tags("apostrophe") + batch.count_flagged_words(TokenFlag.APOSTROPHE)
    yield "apostrophes", batch.compute_rate(apostrophes)
    yield "comma_count", sqrt(batch.count_tags("comma"))
    yield "different_marks", tokens.count_distinct(batch.tags, ~is_word)
    closing = batch.closes_sentence & batch.has_tag("period", "question", "exclamation", "quote")
    yield "end_punctuation", (tokens.count(closing) + 1) / (tokens.count(batch.closes_sentence) + 1)
    segment_indices = ((~is_word).cumsum() + tokens.essay_indices).compress(is_word)
    squared_segment_lengths = batch.words.sum(np.bincount(segment_indices)[segment_indices])
    yield (
        "unpunctuated_stretches",
        log1p(squared_segment_lengths / np.maximum(batch.word_counts, 1)),
    )

    # These masks have an entry for each pair of adjacent tokens.
    gap, no_gap = (
        batch.has_space_after & tokens.get_ngram_mask(2),
        ~batch.has_space_after & tokens.get_ngram_mask(2),
    )
    is_comma_or_period = batch.has_tag("comma", "period")
    spacing_errors = tokens.count(is_comma_or_period[1:] & gap) + tokens.count(
        is_comma_or_period[:-1] & no_gap & is_word[1:]
    )
    yield "spacing_errors", batch.compute_rate(spacing_errors)
    # A hyphen between spaces counts as a dash, because keyboards have no dash key.
    spaced_hyphens = tokens.count((batch.tags[1:-1] == TAG["hyphen"]) & gap[:-1] & gap[1:])
    yield "dashes", batch.compute_rate(batch.count_tags("dash") + spaced_hyphens)
    yield "hyphens", batch.compute_rate(batch.count_tags("hyphen") - spaced_hyphens)


def _compute_task_overlap_proxies(batch: ProxyCounts) -> ProxyValues:
    prompt_vocabulary, vocabulary, counts = (
        batch.prompt_vocabulary,
        batch.vocabulary,
        batch.stem_counts,
    )
    stems = batch.stems[batch.first_occurrences]
    in_prompt = find_key_indices(stems, prompt_vocabulary.prompt_stems) >= 0
    in_source = find_key_indices(stems, prompt_vocabulary.source_stems) >= 0
    if len(prompt_vocabulary.prompt_stems):
        yield "prompt_words", sqrt(vocabulary.count(in_prompt))
        yield "prompt_focus", vocabulary.sum(counts * in_prompt) / (vocabulary.sum(counts) + 5)
    if len(prompt_vocabulary.source_stems):
        yield "source_words", sqrt(vocabulary.count(in_source & ~in_prompt))
        yield "source_focus", vocabulary.count(in_source) / (batch.distinct_stem_counts + 5)
    if len(prompt_vocabulary.ngrams):
        is_prompt_ngram = (
            find_key_indices(
                compute_ngram_keys(batch.stems, BORROWED_NGRAM_LENGTH)[-1], prompt_vocabulary.ngrams
            )
            >= 0
        )
        starts = np.flatnonzero(
            is_prompt_ngram & batch.tokens.get_ngram_mask(BORROWED_NGRAM_LENGTH)
        )
        is_borrowed = np.zeros(len(batch.tags), dtype=bool)
        is_borrowed[starts[:, None] + np.arange(BORROWED_NGRAM_LENGTH)] = True
        borrowed_counts = batch.tokens.count(is_borrowed & batch.is_word)
        yield "borrowed_wording", batch.compute_rate(borrowed_counts)
        yield "own_wording", sqrt(sqrt(batch.word_counts - borrowed_counts))
        yield "own_ideas", sqrt(vocabulary.count(~in_source & ~in_prompt))
    if prompt_vocabulary.keywords:
        has_keyword = np.zeros(
            (len(prompt_vocabulary.keywords), len(batch.word_counts)), dtype=bool
        )
        for length in range(1, prompt_vocabulary.max_keyword_length + 1):
            phrases, keys = batch.tokens.get_ngrams(batch.stems, length)
            has_keyword |= [
                phrases.count(find_key_indices(keys, group) >= 0) > 0
                for group in prompt_vocabulary.keywords
            ]
        yield "topic_keywords", has_keyword.sum(axis=0)


def _compute_word_choice_proxies(batch: ProxyCounts) -> ProxyValues:
    # A name or a word of the source can be missing from the frequency list without being rare.
    zipf = batch.zipf[batch.first_occurrences].astype(float)
    listed, zipf = batch.vocabulary.select(zipf > 0), zipf[zipf > 0]
    yield "information", sqrt(listed.sum((6.5 - zipf).clip(0, 3.5)))
    yield "uncommon_words", sqrt(listed.count(zipf < 4.8))
    yield "rare_words", sqrt(listed.count(zipf < 4))
    yield "word_rarity", 8 - (listed.sum(zipf) + 25) / (listed.sizes + 5)
    yield "syllables", (batch.tokens.sum(batch.syllables) + 13) / (batch.word_counts + 10)


def _compute_function_word_proxies(batch: ProxyCounts) -> ProxyValues:
    for name, tag in CLOSED_CLASS_RATES.items():
        yield name, batch.compute_rate(batch.count_tags(tag))
    for name, flag in GROUP_RATES.items():
        yield name, batch.compute_rate(batch.count_flagged_words(flag))
    for name, flags in (
        ("different_links", LINKING_WORD_FLAGS),
        ("different_function_words", TokenFlag.FUNCTION),
    ):
        yield name, sqrt(batch.tokens.count_distinct(batch.forms, batch.has_flags(flags)))
    subjects = batch.has_flags(TokenFlag.SUBJECT) | batch.has_tag(
        "name", "noun", "plural", "determiner"
    )
    fronted = batch.has_tag("preposition", "subordinator", "adverb", "gerund")
    yield "subject_openings", batch.compute_opening_fraction(subjects)
    yield "fronted_openings", batch.compute_opening_fraction(fronted)
    yield "conjunction_openings", batch.compute_opening_fraction(batch.has_tag("coordinator"))
    patterns, keys = batch.tokens.get_ngrams(batch.tags.astype(np.uint64), 3)
    yield "sentence_patterns", patterns.count_distinct(keys) / (batch.word_counts + 5) ** 0.8


def _compute_spelling_proxies(batch: ProxyCounts) -> ProxyValues:
    tokens, is_misspelt = batch.tokens, batch.is_misspelt
    yield "spelling_errors", batch.compute_rate(tokens.count(is_misspelt))
    yield "easy_misspellings", batch.compute_rate(tokens.count(is_misspelt & (batch.letters < 7)))
    yield (
        "different_misspellings",
        tokens.count_distinct(batch.forms, is_misspelt) / (batch.distinct_stem_counts + 10),
    )
    yield (
        "lower_case_openings",
        batch.compute_opening_fraction(~batch.has_flags(TokenFlag.CAPITALISED | TokenFlag.NUMBER)),
    )
    # German capitalises every noun.
    if batch.language != "de":
        case_flags = (
            batch.flags & (TokenFlag.CAPITALISED | TokenFlag.COMMON | TokenFlag.FIRST_PERSON)
        ) * ~batch.opens_sentence
        yield "names", batch.compute_rate(tokens.count(case_flags == int(TokenFlag.CAPITALISED)))
        yield (
            "stray_capitals",
            batch.compute_rate(
                tokens.count(case_flags == TokenFlag.CAPITALISED | TokenFlag.COMMON)
            ),
        )


def _compute_english_grammar_proxies(batch: ProxyCounts) -> ProxyValues:
    for name, tags in OPEN_CLASS_RATES.items():
        yield name, batch.compute_rate(batch.count_tags(*tags))
    is_lower_case_i = (batch.forms == np.uint64(hash_word("i"))) & ~batch.has_flags(
        TokenFlag.CAPITALISED
    )
    yield "lower_case_i", batch.compute_rate(batch.tokens.count(is_lower_case_i))

    is_plain_word = (
        batch.is_word
        & ~batch.is_misspelt
        & ~batch.has_flags(TokenFlag.HANDLE | TokenFlag.NUMBER | TokenFlag.APOSTROPHE)
    )
    is_pair = is_plain_word[:-1] & is_plain_word[1:] & batch.tokens.get_ngram_mask(2)
    pairs = batch.tokens.select(is_pair)
    rows, is_listed = load_english_bigram_index().find_rows(
        compute_ngram_keys(batch.forms, 2)[-1].compress(is_pair)
    )
    zipf_sums = (batch.zipf[:-1] + batch.zipf[1:]).compress(is_pair)
    is_frequent, listed = zipf_sums > FREQUENT_PAIR_ZIPF, pairs.select(is_listed)
    # Pointwise mutual information: log10 of the pair's frequency over its frequency under
    # independence.
    pmi = (load_english_bigrams()[1][rows] - zipf_sums[is_listed]).astype(float) + PMI_OFFSET
    yield "idiomatic_pairs", listed.sum(pmi) / (listed.sizes + 10)
    yield "unusual_pairs", listed.count(pmi < -0.5) / (listed.sizes + 10)
    yield (
        "ungrammatical_pairs",
        pairs.count(is_frequent & ~is_listed) / (pairs.count(is_frequent) + 10),
    )

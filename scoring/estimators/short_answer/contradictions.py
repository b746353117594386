"""Heuristic detectors of answers that share a reference's words but negate, reverse or only list
them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise, product

from scoring.estimators.short_answer.answers import AnswerWord, PreprocessedAnswer
from scoring.estimators.short_answer.lexicon import Lexicon, load_lexicon
from scoring.estimators.short_answer.references import ReferenceAlignment
from scoring.results import Flag

Clause = list[AnswerWord]

# Maximum distance in words from a verb to its argument, or from an adjective to its noun.
ARGUMENT_WINDOW = 3
MAX_PIVOT_LENGTH = 4
# An answer with fewer words is assumed to be on topic, whatever it shares with the reference.
SHORT_ANSWER_WORD_COUNT = 6
PARALLEL_COSINE = 0.5


@dataclass(frozen=True)
class Contradiction:
    flag: Flag
    # Indices of the reference's clauses that the answer contradicts.
    clauses: frozenset[int] = frozenset()


def detect_contradiction(match: ReferenceAlignment) -> Contradiction | None:
    """Return the first contradiction that a detector finds in `match`, or None."""
    language_lexicon = load_lexicon(match.answer.analysis.language)
    detectors = (
        _detect_prompt_copy,
        _detect_keyword_list,
        _detect_polarity_mismatch,
        _detect_negation,
        _detect_antonym,
        _detect_attribute_swap,
        _detect_argument_swap,
    )
    return next(
        (
            contradiction
            for detect in detectors
            for contradiction in detect(match, language_lexicon)
        ),
        None,
    )


def _detect_prompt_copy(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    prompt_stems, answer_stems = match.reference.prompt_stems, set(match.answer.stems.tolist())
    min_stem_count = 0.9 * len(prompt_stems)
    if answer_stems <= prompt_stems and len(answer_stems) >= min_stem_count > len(
        prompt_stems & set(match.reference.answer.stems.tolist())
    ):
        yield Contradiction(Flag("mostly_prompt", "The answer only repeats the question."))


def _detect_keyword_list(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    """Detect the reference's words listed without grammar, unless the reference is a list."""
    reference_words, words = match.reference.answer.words, match.answer.words
    answer_stems = {word.stem for word in words}
    shared_indices = [
        index
        for index, word in enumerate(reference_words)
        if word.is_content and word.stem in answer_stems
    ]
    if len({reference_words[index].stem for index in shared_indices}) < 3:
        return
    shared_segment = reference_words[shared_indices[0] : shared_indices[-1] + 1]
    clauses = _split_clauses(shared_segment)
    if max(sum(word.is_content for word in clause) for clause in clauses) < 3:
        return
    function_word_count = sum(map(_is_linking_word, shared_segment))
    content = [word.stem for word in words if word.is_content]
    content_bigrams = {
        (first.stem, second.stem)
        for first, second in pairwise(word for word in reference_words if word.is_content)
    }
    is_in_order = (
        sum(pair in content_bigrams for pair in pairwise(content)) >= (len(content) - 1) / 2
    )
    lacks_function_words = sum(map(_is_linking_word, words)) * 12 <= len(words)
    is_listed = len(_split_clauses(words)) * 2 > len(content)
    is_copied = sum(word.stem in match.reference.answer.stems for word in words) >= 0.8 * len(words)
    reference_bigrams = set(pairwise(word.stem for word in reference_words))
    shared_bigram_count = sum(
        pair in reference_bigrams for pair in pairwise(word.stem for word in words)
    )
    is_shuffled = (
        is_copied
        and len(words) >= 6
        and shared_bigram_count * 3 < len(words)
        and _has_invalid_tag_sequence(words)
    )
    is_unordered = not is_in_order and (len(content) > 4 or is_copied)
    if is_shuffled or (
        lacks_function_words
        and (is_listed or is_unordered or (function_word_count >= 3 and is_copied))
    ):
        reason = "The answer lists key words without saying how they are related."
        yield Contradiction(Flag("keywords", reason, ((words[0].span[0], words[-1].span[1]),)))


def _detect_polarity_mismatch(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    expected, actual = (
        _get_polarity(answer, language_lexicon) for answer in (match.reference.answer, match.answer)
    )
    if None not in (expected, actual) and expected != actual:
        yield _build_contradiction(
            "negated", match.reference.answer.words[:1], match.answer.words[:1]
        )


def _detect_negation(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    """Detect a word that one text negates and the other only asserts, in overlapping clauses."""
    reference_words, words = match.reference.answer.words, match.answer.words
    for negating_words, asserting_words in ((words, reference_words), (reference_words, words)):
        other_negations = list(_find_negations(asserting_words, language_lexicon))
        negations = list(_find_negations(negating_words, language_lexicon))
        negated_words = {word for _, scope in negations + other_negations for word in scope}
        asserted_stems = {word.stem for word in negating_words if word not in negated_words}
        for negator, scope in negations:
            clause_stems = {word.stem for word in negating_words if word.clause == negator.clause}
            for other_clause in _split_clauses(asserting_words):
                if other_clause[0].form in language_lexicon.conditionals or any(
                    word.stem == "0" for word in other_clause
                ):
                    continue
                stems = {word.stem for word in other_clause if word.is_content}
                shared_words = [word for word in scope if word.stem in stems - asserted_stems]
                if (
                    shared_words
                    and not any(word in negated_words for word in other_clause)
                    and not any(
                        word.stem == shared_words[0].stem
                        for _, other_scope in other_negations
                        for word in other_scope
                    )
                    and 2 * len(shared_words) >= min(len(scope), len(stems))
                    and (scope[0] in shared_words or len(shared_words) == len(stems))
                    and 2 * len(clause_stems & stems) >= len(stems)
                    and (
                        len(clause_stems & stems) > 1
                        or len(asserting_words) < SHORT_ANSWER_WORD_COUNT
                    )
                    and not _has_antonym(clause_stems, other_clause, language_lexicon)
                ):
                    negation_words = [negator, *shared_words]
                    yield _build_contradiction(
                        "negated",
                        *((other_clause, negation_words), (negation_words, other_clause))[
                            negating_words is reference_words
                        ],
                    )


def _detect_antonym(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    """Detect an antonym of a reference word. A second antonym or a negation in the clause cancels
    it.
    """
    reference_words, words = match.reference.answer.words, match.answer.words
    reference_stems, answer_stems = (
        {word.stem for word in reference_words},
        {word.stem for word in words},
    )
    for reference_clause, answer_clause in product(
        _split_clauses(reference_words), _split_clauses(words)
    ):
        antonym_pairs = [
            (expected, actual)
            for expected in reference_clause
            if expected.stem not in answer_stems
            for antonyms in [language_lexicon.get_antonyms(expected.stem)]
            if not antonyms & reference_stems
            for actual in answer_clause
            if actual.stem in antonyms
            and not answer_stems & _get_synonyms(actual.stem, language_lexicon)
        ]
        if not antonym_pairs:
            continue
        shared_stems = _get_content_stems(reference_clause) & _get_content_stems(answer_clause)
        same_subject = (
            len(words) <= ARGUMENT_WINDOW
            or 2 * len(shared_stems)
            >= min(
                len(_get_content_stems(reference_clause)), len(_get_content_stems(answer_clause))
            )
            - 1
        )
        negation_count = sum(
            word.form in language_lexicon.negation for word in reference_clause + answer_clause
        )
        reversal_count = (
            len({actual for _, actual in antonym_pairs})
            + negation_count
            + _is_comparison_reversed(reference_clause, answer_clause)
        )
        if (
            same_subject
            and (
                len(shared_stems) > 1
                or len(words) < SHORT_ANSWER_WORD_COUNT + 6 * len(shared_stems)
            )
            and reversal_count % 2
        ):
            yield _build_contradiction("reversed", [antonym_pairs[0][0]], [antonym_pairs[0][1]])


def _detect_attribute_swap(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    """Detect an answer that attributes to A what a parallel reference clause attributes to B."""
    reference = match.reference.answer
    answer_stems = set(match.answer.stems.tolist())
    vectors = dict(zip(reference.words, reference.vectors, strict=True))
    for first, second in combinations(_split_clauses(reference.words), 2):
        distinct_stems = (
            _get_content_stems(first) - _get_content_stems(second),
            _get_content_stems(second) - _get_content_stems(first),
        )
        if min(map(len, distinct_stems)) < 2 or not (
            distinct_stems[0] & answer_stems and distinct_stems[1] & answer_stems
        ):
            continue
        heads = [
            next(word for word in clause if word.stem in head_stems)
            for clause, head_stems in zip((first, second), distinct_stems, strict=True)
        ]
        first_head, second_head = heads
        are_antonyms = second_head.stem in language_lexicon.get_antonyms(first_head.stem)
        is_parallel = (
            _get_content_stems(first) & _get_content_stems(second)
            and first_head.tag == second_head.tag
        )
        if not (
            are_antonyms
            or is_parallel
            or vectors[first_head] @ vectors[second_head] >= PARALLEL_COSINE
        ):
            continue
        correct_count, swapped_parts = 0, []
        for part in _split_at_heads(match.answer.words, {first_head.stem, second_head.stem}):
            stems = _get_content_stems(part)
            for head, head_stems, other_stems in (
                (first_head, *distinct_stems),
                (second_head, *distinct_stems[::-1]),
            ):
                if head.stem in stems and not any(
                    word.form in language_lexicon.negation for word in part
                ):
                    head_overlap, other_overlap = (
                        len(stems & head_stems) - 1,
                        len(stems & other_stems),
                    )
                    correct_count += head_overlap > other_overlap
                    swapped_parts += [part] * (other_overlap > 2 * head_overlap)
        is_single_clause = is_parallel and len(_split_clauses(match.answer.words)) == 1
        if len(swapped_parts) > correct_count and (
            are_antonyms or is_single_clause or len(swapped_parts) > 1
        ):
            yield _build_contradiction("reversed", heads, *swapped_parts)


def _detect_argument_swap(
    match: ReferenceAlignment, language_lexicon: Lexicon
) -> Iterator[Contradiction]:
    """Detect "Y pivot X" in the answer where the reference has "X pivot Y"."""
    reference_clauses, answer_clauses = (
        [
            [word for word in clause if not _is_skipped(word, language_lexicon)]
            for clause in _split_clauses(text.words)
        ]
        for text in (match.reference.answer, match.answer)
    )
    for reference_clause, answer_clause in product(reference_clauses, answer_clauses):
        if len(_get_content_stems(reference_clause) & _get_content_stems(answer_clause)) < 2:
            continue
        for i, j in product(range(1, len(reference_clause)), range(1, len(answer_clause))):
            for size in range(
                1,
                min(MAX_PIVOT_LENGTH, len(reference_clause) - i - 1, len(answer_clause) - j - 1)
                + 1,
            ):
                if reference_clause[i + size - 1].stem != answer_clause[j + size - 1].stem:
                    break
                before, after = (
                    answer_clause[max(j - ARGUMENT_WINDOW, 0) : j],
                    answer_clause[j + size : j + size + ARGUMENT_WINDOW],
                )
                left, right = _get_content_stems(before), _get_content_stems(after)
                left_argument, right_argument = (
                    reference_clause[i - 1].stem,
                    reference_clause[i + size].stem,
                )
                pivot = [word for word in reference_clause[i : i + size] if word.tag != "auxiliary"]
                if (
                    left_argument in right - left
                    and right_argument in left - right
                    and pivot
                    and not any(
                        word.form in language_lexicon.symmetric
                        for word in [reference_clause[i - 1], *pivot]
                    )
                    and not _has_antonym(
                        {word.stem for word in answer_clause}, reference_clause, language_lexicon
                    )
                ):
                    yield _build_contradiction("reversed", reference_clause, answer_clause)


def _build_contradiction(
    kind: str, reference_words: Sequence[AnswerWord], *answer_segments: Sequence[AnswerWord]
) -> Contradiction:
    reason = {
        "negated": "One of the answer and the reference denies what the other says.",
        "reversed": "The answer has something the other way round from the reference.",
    }[kind]
    spans = [
        (min(word.span[0] for word in segment), max(word.span[1] for word in segment))
        for segment in answer_segments
    ]
    return Contradiction(
        Flag(kind, reason, tuple(spans)), frozenset(word.clause for word in reference_words)
    )


def _split_clauses(words: Sequence[AnswerWord]) -> list[Clause]:
    return [list(clause) for _, clause in groupby(words, lambda word: word.clause)]


def _split_at_heads(words: Sequence[AnswerWord], heads: set[str]) -> Iterator[Clause]:
    """Yield the clauses, split again before each repeated head, for unpunctuated text."""
    for clause in _split_clauses(words):
        boundaries = [index for index, word in enumerate(clause) if word.stem in heads][1:]
        for start, stop in pairwise([0, *boundaries, len(clause)]):
            yield clause[start:stop]


def _get_content_stems(words: Sequence[AnswerWord]) -> set[str]:
    return {word.stem for word in words if word.is_content}


def _is_linking_word(word: AnswerWord) -> bool:
    return not word.is_content and word.tag != "coordinator"


def _has_invalid_tag_sequence(words: Sequence[AnswerWord]) -> bool:
    """Return True if a function word is followed by a tag that is ungrammatical there."""
    tags = [*(word.tag for word in words), "end"]
    return any(
        first in ("determiner", "preposition", "coordinator") and second in ("auxiliary", "end")
        for first, second in pairwise(tags)
    ) or any(
        first.tag == "determiner" and len(first.form) < 4 and not second.is_content
        for first, second in pairwise(words)
    )


def _is_skipped(word: AnswerWord, language_lexicon: Lexicon) -> bool:
    is_comparison = word.stem in language_lexicon.antonyms
    return word.form in language_lexicon.skipped or (word.tag == "determiner" and not is_comparison)


def _get_polarity(answer: PreprocessedAnswer, language_lexicon: Lexicon) -> bool | None:
    """Return True if `answer` starts with a plain yes, False if with a plain no, otherwise None."""
    first, *rest = answer.words
    stands_alone = not rest or rest[0].clause != first.clause or not rest[0].is_content
    if first.form in language_lexicon.yes or (first.form in language_lexicon.no and stands_alone):
        return first.form in language_lexicon.yes
    return None


def _find_negations(
    words: Sequence[AnswerWord], language_lexicon: Lexicon
) -> Iterator[tuple[AnswerWord, Clause]]:
    """Yield each negator with the content words in its scope."""
    for clause in _split_clauses(words):
        negator_indices = [
            index for index, word in enumerate(clause) if word.form in language_lexicon.negation
        ]
        if not negator_indices or clause[0].form in language_lexicon.conditionals:
            continue
        index = negator_indices[0]
        after = clause[index + 1 :]
        # In "No it pumps blood", the negator replies to a question and has no scope.
        is_reply = (
            clause[index] is words[0] and bool(after) and after[0].tag in ("pronoun", "determiner")
        )
        if is_reply or (after and after[0].form in language_lexicon.negation_cancellers):
            continue
        scope = [
            word for word in after if word.is_content and word.form not in language_lexicon.yes
        ]
        if scope := scope or [word for word in clause[:index] if word.is_content][-1:]:
            yield clause[index], scope


def _has_antonym(stems: set[str], clause: Clause, language_lexicon: Lexicon) -> bool:
    clause_stems = {word.stem for word in clause}
    return any(
        language_lexicon.get_antonyms(stem) & (stems - clause_stems)
        for stem in clause_stems - stems
    )


def _get_synonyms(word_stem: str, language_lexicon: Lexicon) -> frozenset[str]:
    """Return the listed antonyms of `word_stem`, which are synonyms of the reference word it
    opposes.
    """
    return language_lexicon.antonyms.get(word_stem, frozenset())


def _is_comparison_reversed(reference_clause: Clause, answer_clause: Clause) -> bool:
    """Return True if the operands of "than" are swapped, as in "A > B" and "B < A"."""
    sides = []
    for clause in (reference_clause, answer_clause):
        index = next(
            (index for index, word in enumerate(clause) if word.form == "than"), len(clause)
        )
        sides.append((_get_content_stems(clause[:index]), _get_content_stems(clause[index:])))
    (first, second), (answer_first, answer_second) = sides
    return bool(
        (second - first) & (answer_first - answer_second) or (first - second) & answer_second
    )

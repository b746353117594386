"""Tests of term extraction, term weights, LSA spaces and the truncated SVD."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array

from scoring.embeddings.lsa.matrix import build_term_matrix
from scoring.embeddings.lsa.space import Space, build_space
from scoring.embeddings.lsa.terms import (
    compute_global_weights,
    compute_local_weights,
    extract_terms,
)
from scoring.errors import InputError
from scoring.numerics.svd import compute_truncated_svd
from scoring.settings import CHOICES, Settings
from scoring.text.analysis import analyse_text
from tests.support.heart_essays import FACTS, compute_cosine, make_heart_essays

DOGS = [
    "The alsatian barks at strangers and guards the farm.",
    "A shepherd guards the farm and barks at night.",
    "The alsatian herds sheep on the farm.",
    "A shepherd herds sheep and barks.",
    "The violin plays a melody in the orchestra.",
    "An orchestra tunes before the melody begins.",
    "The violin tunes to the piano.",
]


def build_test_space(essay_texts=(), corpus=(), **options):
    return build_space(
        [*map(analyse_text, essay_texts)], [*map(analyse_text, corpus)], Settings(**options)
    )


def count_distinct_terms(text, **options):
    return len(set(extract_terms(analyse_text(text), Settings(**options))[0].tolist()))


@pytest.mark.parametrize(
    ("scheme", "expected"), [("binary", [1, 1, 1]), ("count", [1, 3, 7]), ("log", [1, 2, 3])]
)
def test_local_weights_match_formula(scheme, expected):
    assert compute_local_weights(np.array([1, 3, 7]), scheme).tolist() == expected


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("none", [1, 1]), ("idf", [2, 1]), ("entropy", [1, 1 - math.log(2) / math.log(4)])],
)
def test_global_weights_match_formula(scheme, expected):
    weights = compute_global_weights(np.array([0, 1, 1]), np.array([5, 2, 2]), 3, scheme)
    assert weights == pytest.approx(expected)


def test_terms_depend_on_stemming_and_stop_word_settings():
    text = "The pump pumps and is pumping."
    assert count_distinct_terms(text) == 1
    assert count_distinct_terms(text, stemming=False) == 3
    assert count_distinct_terms(text, drop_stop_words=False) == 4


@pytest.mark.parametrize(
    ("terms", "first", "second"),
    [
        ("phrases", "Dogs chase cats.", "Cats chase dogs."),
        ("parts-of-speech", "Dogs chase the cats.", "Dogs chase cats."),
        ("categories", "Dogs bark because cats run.", "Dogs bark but cats run."),
        ("surface", "Dogs bark, cats run!", "Dogs bark; cats run."),
    ],
)
def test_term_kinds_distinguish_texts_with_equal_words(terms, first, second):
    def get_sorted_keys(text, kind):
        return sorted(extract_terms(analyse_text(text), Settings(terms=kind))[0].tolist())

    assert get_sorted_keys(first, "words") == get_sorted_keys(second, "words")
    assert get_sorted_keys(first, terms) != get_sorted_keys(second, terms)


@pytest.mark.parametrize(
    ("documents", "rows"), [("essays", 1), ("paragraphs", 2), ("sentences", 3)]
)
def test_term_matrix_has_one_row_per_document_unit(documents, rows):
    essay = analyse_text("Dogs bark. Cats purr.\n\nBirds sing.")
    assert build_term_matrix([essay], [], Settings(documents=documents)).cells.shape == (rows, 6)


@pytest.mark.parametrize(
    ("source", "known"),
    [("both", [True, True]), ("essays", [True, False]), ("corpus", [False, True])],
)
def test_space_from_selects_vocabulary_source(source, known):
    space = build_test_space(DOGS[:4], DOGS[4:], space_from=source)
    assert [
        bool(space.fold_text(analyse_text(word)).any()) for word in ("sheep", "violin")
    ] == known


def test_low_rank_space_relates_words_without_cooccurrence():
    def compute_word_cosine(first, second, k):
        space = build_test_space(corpus=DOGS, k=k)
        return compute_cosine(
            space.fold_text(analyse_text(first)), space.fold_text(analyse_text(second))
        )

    assert compute_word_cosine("alsatian", "shepherd", k=2) > 0.99
    assert compute_word_cosine("alsatian", "violin", k=2) < 0.01
    assert compute_word_cosine("alsatian", "shepherd", k=7) < 0.1


def test_folding_in_preserves_document_cosines():
    texts = [*map(analyse_text, FACTS)]
    space = build_space([], texts, Settings())
    cells = build_term_matrix([], texts, Settings()).cells.toarray()
    folded = np.array([space.fold_text(text) for text in texts])
    folded /= np.linalg.norm(folded, axis=1, keepdims=True)
    assert np.sort(folded @ folded.T, axis=None) == pytest.approx(
        np.sort(cells @ cells.T, axis=None), abs=1e-5
    )


def test_fold_sentences_equals_folding_each_sentence():
    space = build_test_space(corpus=DOGS)
    together = space.fold_sentences(analyse_text(f"{DOGS[0]} Zebras yawn. {DOGS[4]}"))
    alone = [space.fold_text(analyse_text(text)) for text in (DOGS[0], "", DOGS[4])]
    assert together == pytest.approx(np.array(alone), abs=1e-6)


def test_corrected_training_norms_match_held_out_norms():
    rng = np.random.default_rng(0)
    words = [
        f"w{first}{second}" for first in "bcdfghjklmnpqrtvwxz" for second in "bcdfghjklmnpqrtv"
    ]
    odds = 1 / np.arange(3, len(words) + 3)
    texts = [" ".join(rng.choice(words, 30, p=odds / odds.sum())) for _ in range(80)]
    space = build_test_space(texts[:40])

    def compute_mean_norm(fold, sample):
        return np.mean([np.linalg.norm(fold(analyse_text(text))) for text in sample])

    held_out_norm = compute_mean_norm(space.fold_text, texts[40:])
    assert compute_mean_norm(space.project_text, texts[:40]) > 1.5 * held_out_norm
    assert compute_mean_norm(space.fold_text, texts[:40]) == pytest.approx(held_out_norm, rel=0.15)


def test_space_is_independent_of_text_order():
    texts = [essay.text for essay in make_heart_essays(20)]
    assert (
        build_test_space(texts, DOGS).to_bytes()
        == build_test_space(texts[::-1], DOGS[::-1]).to_bytes()
    )


def test_space_round_trip_preserves_vectors():
    space, text = build_test_space(DOGS), analyse_text(DOGS[0])
    assert np.array_equal(Space.from_bytes(space.to_bytes()).fold_text(text), space.fold_text(text))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    essay_texts=st.lists(
        st.sampled_from([*DOGS, "", "!!", "the", "心臓", "a a a\n\nb"]), max_size=5
    ),
    corpus=st.lists(st.sampled_from([*DOGS[:2], "", "of"]), max_size=2),
    options=st.fixed_dictionaries({name: st.sampled_from(CHOICES[name]) for name in CHOICES}),
)
def test_vectors_are_finite_for_arbitrary_input(essay_texts, corpus, options):
    space = build_test_space(essay_texts, corpus, **options)
    for text in map(analyse_text, (*essay_texts, "", DOGS[0])):
        assert np.isfinite(space.fold_text(text)).all()
        assert space.fold_sentences(text).shape == (len(text.sentences), space.k)


@pytest.mark.parametrize("shape", [(60, 200), (200, 60), (500, 900), (900, 500)])
def test_truncated_svd_matches_exact_svd(shape):
    matrix = random_array(shape, density=0.03, rng=0, dtype=np.float32).tocsr()
    values, right = compute_truncated_svd(matrix, 20)
    assert values == pytest.approx(np.linalg.svd(matrix.toarray(), compute_uv=False)[:20], rel=0.04)
    assert right.T @ right == pytest.approx(np.eye(20), abs=1e-3)


@pytest.mark.parametrize("copies", [2, 200])
def test_truncated_svd_is_limited_by_rank(copies):
    rows = np.random.default_rng(0).random((3, 700), dtype=np.float32)
    assert len(compute_truncated_svd(csr_array(np.tile(rows, (copies, 1))), 20)[0]) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "not a choice for method"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": True}, "k must be a whole number"),
        ({"neighbours": 2.5}, "neighbours must be a whole number"),
        ({"stemming": "no"}, "true or false"),
        ({"cutoff": math.nan}, "from -1 to 1"),
        ({"cutoff": 0.5, "similarity": "dot"}, "needs the cosine"),
    ],
)
def test_invalid_settings_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        Settings(**options)

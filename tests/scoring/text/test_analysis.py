"""Tests of tokenisation and of sentence and paragraph segmentation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.text.analysis import analyse_text
from scoring.text.ngram_keys import compute_ngram_keys, deduplicate_keys
from scoring.text.words import hash_word

ALPHABET = st.sampled_from([*"ab Z.!?'\"\n\r-@1é心\u0301\u200b\ud800", "  ", "\n\n", "The "])
TEXTS = st.text(max_size=80) | st.lists(ALPHABET, max_size=40).map("".join)


def slice_spans(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t stop.", "Don't stop ."),
        ("It cost 1,250.50 at 10:30...", "It cost 1,250.50 at 10:30 ..."),
        ("well-known -- to @NAME1", "well - known -- to @NAME1"),
        ("“Hi,” (she said)", '" Hi , " ( she said )'),
        ("cafe\u0301 soft\u00adly", "café softly"),
        ("心脏 pumps", "心 脏 pumps"),
    ],
)
def test_tokenizer_splits_and_normalizes_tokens(text, tokens):
    assert analyse_text(text).tokens == tokens.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid 3.5 dollars, e.g. for tea.", "We left."],
        ["i like it.", "it is good."],
        ["No!!!", "Really?!"],
        ["1. Eat well.", "2. Sleep."],
        ['"Go!" he said.', "We went."],
        ['He said "I am tired.', "It is late.", 'Let us go."', "Then he left."],
        ["I went (with Tom.", "It was fun.", "We ate) there."],
    ],
)
def test_segmenter_finds_sentence_boundaries(sentences):
    text = " ".join(sentences)
    assert slice_spans(text, analyse_text(text).sentences) == sentences


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_break_ends_paragraph_unless_hard_wrapped(line_end):
    wrapped = f"The heart is a muscle that sends blood around the body of{line_end}Every mammal."
    paragraphs = ["My Title", wrapped, "It never rests.", "That is all."]
    text = line_end.join(paragraphs[:3]) + line_end * 2 + paragraphs[3]
    analysis = analyse_text(text)
    assert (
        slice_spans(text, analysis.paragraphs)
        == slice_spans(text, analysis.sentences)
        == paragraphs
    )


def test_misspelling_mask_excludes_names_and_allowed_forms():
    analysis = analyse_text("Becuase we met Zorblat, the glorf was EXELENT.")
    allowed_forms = np.array([hash_word("glorf")], dtype=np.uint64)
    assert np.compress(analysis.get_misspelling_mask(), analysis.tokens).tolist() == [
        "Becuase",
        "glorf",
        "EXELENT",
    ]
    assert np.compress(analysis.get_misspelling_mask(allowed_forms), analysis.tokens).tolist() == [
        "Becuase",
        "EXELENT",
    ]


def test_select_tokens_renumbers_sentences_and_preserves_offsets():
    text = "One here. Two there.\n\nThree now."
    analysis = analyse_text(text)
    subset = analysis.select_tokens(analysis.sentence_indices != 1)
    assert slice_spans(text, subset.sentences) == ["One here.", "Three now."]
    assert (subset.word_count, subset.sentence_indices.max(), subset.paragraph_indices.max()) == (
        4,
        1,
        1,
    )


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, st.sampled_from(["en", "fr", "und"]))
def test_segments_are_nested_and_cover_all_alphanumerics(text, language):
    analysis = analyse_text(text, language)
    starts, ends = analysis.starts, analysis.ends
    assert (starts < ends).all()
    assert (ends[:-1] <= starts[1:]).all()
    covered = "".join(slice_spans(text, zip(starts, ends, strict=True)))
    assert [*filter(str.isalnum, covered)] == [*filter(str.isalnum, text)]
    assert len(analysis.tokens) == len(analysis.token_attributes) == len(analysis.sentence_indices)
    assert set(np.diff(analysis.sentence_indices, prepend=0).tolist()) <= {0, 1}
    assert set(analysis.paragraph_bounds.tolist()) <= set(analysis.sentence_bounds.tolist())


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from("abc"), max_size=12))
def test_ngram_keys_are_equal_only_for_equal_ngrams(words):
    keys = compute_ngram_keys(np.array([*map(hash_word, words)], dtype=np.uint64), 3)[-1]
    assert len(deduplicate_keys(keys)) == len(set(zip(words, words[1:], words[2:], strict=False)))

"""The installed essay encoder: its vectors, their cache, and its settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.embeddings.encoder import EncoderMismatchError, EncoderUnavailableError
from scoring.embeddings.transformer import essay_encoder as encoder_module
from scoring.embeddings.transformer.checkpoints import DIMENSIONS, ENGLISH, WINDOW_LENGTH
from scoring.embeddings.transformer.essay_encoder import (
    find_essay_encoder,
    report_encoding_progress,
    require_essay_encoder,
    suppress_essay_encoder,
)
from scoring.embeddings.transformer.network import split_windows
from scoring.embeddings.transformer.vector_cache import (
    DiskVectorCache,
    MemoryVectorCache,
    use_vector_cache,
)
from scoring.embeddings.transformer.vectors import TextVectors
from scoring.text.analysis import analyse_text

TEXT = "Bees don't sleep much.\n\nThey carry pollen (from flower to flower). Farmers need them."


def encode_uncached(encoder, *texts, thread_count=1):
    with use_vector_cache(MemoryVectorCache()):
        return encoder.encode_essays([analyse_text(text) for text in texts], thread_count)


def test_vector_is_independent_of_batch_and_threads(essay_encoder):
    batch = encode_uncached(essay_encoder, "Cats purr.", TEXT, "", TEXT, thread_count=2)
    np.testing.assert_array_equal(batch[1], encode_uncached(essay_encoder, TEXT)[0])
    np.testing.assert_array_equal(batch[1], batch[3])
    assert not batch[2].any()
    assert np.abs(batch[0] - batch[1]).mean() > 0.05


def test_vector_ignores_heading_typography_and_homoglyphs(essay_encoder):
    expected, *variants = encode_uncached(
        essay_encoder,
        TEXT,
        f"Name: Fatima Okafor\n\n{TEXT}",
        TEXT.replace("'", "’").replace(" ", "  ").replace("\n", "\r\n"),
        TEXT.replace("pollen", "p\u043el\u200blen"),
    )
    for variant in variants:
        np.testing.assert_array_equal(variant, expected)


def test_subwords_equal_those_of_the_whole_text(essay_encoder):
    network, text = essay_encoder.load_network(), 'She said, "don\'t (ever) pay $3.50" at the café.'
    expected = network.tokenizer.encode(f" {text}", add_special_tokens=False).ids
    assert network.tokenize_analysis(analyse_text(text))[:, 0].tolist() == expected


def test_sentence_vectors_are_means_of_token_states(essay_encoder):
    analysis = analyse_text(TEXT)
    (vectors,) = essay_encoder.encode_texts([analysis])
    states = essay_encoder.encode_passage(TEXT)
    assert list(map(tuple, vectors.spans.tolist())) == analysis.sentences
    expected = states.compute_span_means(analysis.sentences)
    np.testing.assert_allclose(vectors.sentence_vectors, expected, atol=0.02)
    np.testing.assert_allclose(vectors.compute_mean(), states.compute_mean(), atol=0.02)


def test_excluded_tokens_leave_the_mean_without_encoding(essay_encoder, tmp_path, encoded_texts):
    analysis = analyse_text(TEXT)
    with use_vector_cache(DiskVectorCache(tmp_path)):
        (vectors,) = essay_encoder.encode_texts([analysis])
    with use_vector_cache(DiskVectorCache(tmp_path)):
        selection = analysis.select_tokens(analysis.sentence_indices == 1)
        (mean,) = essay_encoder.encode_essays([selection])
    np.testing.assert_allclose(mean, vectors.sentence_vectors[1], atol=1e-6)
    assert encoded_texts == [TEXT]


def test_long_text_is_sampled(essay_encoder, monkeypatch):
    monkeypatch.setattr(encoder_module, "MAX_WINDOW_COUNT", 2)
    monkeypatch.setattr("scoring.embeddings.transformer.network.WINDOW_LENGTH", 4)
    with use_vector_cache(MemoryVectorCache()):
        (vectors,) = essay_encoder.encode_texts([analyse_text("We ran. " * 5)])
    assert vectors.subword_counts.tolist() == [3, 0, 0, 0, 3]


def test_progress_counts_uncached_texts(essay_encoder):
    reports = []
    with report_encoding_progress(lambda *report: reports.append(report)):
        encode_uncached(essay_encoder, *map(str, range(10)), "0")
    assert reports == [(0.8, "Reading the essays: 8 of 10"), (1, "Reading the essays: 10 of 10")]


def test_subwords_cover_every_token_in_order(essay_encoder):
    @settings(max_examples=100, derandomize=True, deadline=None)
    @given(st.text(st.characters() | st.sampled_from(" .\n'aB\ud800"), max_size=30))
    def check_text(text):
        analysis = analyse_text(text)
        _, firsts, lasts = essay_encoder.load_network().tokenize_analysis(analysis).T
        covered = {
            i for first, last in zip(firsts, lasts, strict=True) for i in range(first, last + 1)
        }
        assert covered >= {index for index, token in enumerate(analysis.tokens) if token.strip()}
        assert (np.diff(firsts) >= 0).all()

    check_text()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 2 * WINDOW_LENGTH), max_size=8))
def test_windows_partition_subwords_and_keep_short_sentences_whole(lengths):
    sentence_indices = np.repeat(np.arange(len(lengths)), lengths)
    windows = [sentence_indices[window].tolist() for window in split_windows(sentence_indices)]
    assert [index for window in windows for index in window] == sentence_indices.tolist()
    assert all(0 < len(window) <= WINDOW_LENGTH for window in windows)
    for index, length in enumerate(lengths):
        assert length > WINDOW_LENGTH or sum(index in window for window in windows) == 1


@pytest.mark.parametrize("sentence_count", [0, 1, 20])
def test_serialization_is_compact_and_accurate(sentence_count):
    values = np.random.default_rng(0).normal(0, 0.2, (sentence_count, DIMENSIONS)).astype("f4")
    values[:, 588] += 12
    counts = np.arange(1, sentence_count + 1, dtype=np.int32)
    packed = TextVectors(
        np.column_stack((counts, counts + 1)), counts, counts * 2, values
    ).to_bytes()
    restored = TextVectors.from_bytes(packed)
    assert len(packed) <= 3072 + 784 * sentence_count
    assert restored.token_counts.tolist() == (counts * 2).tolist()
    np.testing.assert_allclose(restored.sentence_vectors, values, atol=0.005)


def test_memory_cache_evicts_least_recently_used():
    cache = MemoryVectorCache(2)
    cache.set_many("encoder", {"a": b"1", "b": b"2"})
    cache.get_many("encoder", ["a"])
    cache.set_many("encoder", {"c": b"3"})
    assert cache.get_many("encoder", "abc") == {"a": b"1", "c": b"3"}
    assert cache.get_many("other", "abc") == {}


@pytest.mark.parametrize(
    ("setting", "sentence_setting", "is_enabled"),
    [("", "", True), ("none", "", False), ("", "none", False), ("on", "none", True)],
)
def test_settings_select_the_encoder(monkeypatch, setting, sentence_setting, is_enabled):
    monkeypatch.setenv("ESSAY_ENCODER", setting)
    monkeypatch.setenv("ENCODER", sentence_setting)
    assert (find_essay_encoder() is not None) == is_enabled


def test_invalid_setting_is_rejected(monkeypatch):
    monkeypatch.setenv("ESSAY_ENCODER", "maybe")
    with pytest.raises(EncoderUnavailableError, match="must be `on` or `none`"):
        find_essay_encoder()


def test_only_the_english_encoder_is_required(essay_encoder, monkeypatch, tmp_path):
    monkeypatch.setenv("ESSAY_ENCODER_DIR", str(tmp_path))
    assert find_essay_encoder("de") is None
    with pytest.raises(EncoderUnavailableError, match="secondreader setup"):
        find_essay_encoder("en")


def test_stored_model_requires_its_own_encoder(essay_encoder):
    assert require_essay_encoder(essay_encoder.name) == essay_encoder
    with pytest.raises(EncoderMismatchError, match="does not have"):
        require_essay_encoder(f"{ENGLISH.repository}@0123")
    with suppress_essay_encoder(), pytest.raises(EncoderMismatchError, match="disabled"):
        require_essay_encoder(essay_encoder.name)


def test_language_model_prefers_the_word_that_fits(essay_encoder):
    network = essay_encoder.load_network()
    tokenize = network.tokenize_text
    candidate_ids = tokenize(" ice eyes yes")
    logits = network.compute_mask_logits(tokenize(" He shut his"), tokenize("."), candidate_ids)
    assert logits[1] > max(logits[0], logits[2]) + 5

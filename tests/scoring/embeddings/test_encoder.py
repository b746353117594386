"""Tests of sentence encoding and encoder configuration."""

import multiprocessing
import shutil

import numpy as np
import pytest

from scoring.embeddings.encoder import (
    FILES,
    EncoderMismatchError,
    EncoderUnavailableError,
    fetch_encoder,
    find_encoder,
    require_encoder,
)


def test_encode_ranks_paraphrase_above_word_overlap(encoder):
    first, paraphrase, same_words = encoder.encode(
        ["The doctor healed the boy.", "A physician cured the child.", "The boy ate the sandwich."]
    )
    assert first @ paraphrase > first @ same_words + 0.2


def test_encode_is_independent_of_batch(encoder):
    text = "Bees carry pollen between flowers."
    assert np.array_equal(encoder.encode([text])[0], encoder.encode(["Rain. " * 90, text])[1])


def test_encode_includes_tokens_beyond_first_window(encoder):
    opening = "Bees carry pollen between flowers. " * 40
    plain, extended, topic = encoder.encode([opening, opening + "Taxes rose. " * 80, "Taxes rose."])
    assert extended @ topic > plain @ topic + 0.1


def test_encode_words_depends_on_context(encoder):
    river = encoder.encode_words(["We", "fished", "from", "the", "muddy", "bank"])[-1]
    money = encoder.encode_words(["We", "borrowed", "cash", "from", "the", "bank"])[-1]
    shore = encoder.encode_words(["They", "swam", "to", "the", "shore"])[-1]
    assert river @ shore > money @ shore


def test_encode_returns_zero_or_unit_vectors_for_edge_cases(encoder):
    norms = np.linalg.norm(encoder.encode(["", " \n", "a\ud800b \x00 🐝"]), axis=1)
    assert norms == pytest.approx([0, 0, 1], abs=1e-5)
    assert encoder.encode([]).shape == (0, 384)


def test_encode_returns_same_vectors_after_fork(encoder):
    before = encoder.encode(["Bees dance."])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(encoder.encode, (["Bees dance."],)).get(120), before)


def test_require_encoder_accepts_directory_with_same_digest(encoder, tmp_path, monkeypatch):
    (tmp_path / "onnx").mkdir()
    for original, name in zip((encoder.tokenizer_file, encoder.model_file), FILES, strict=True):
        shutil.copy(original, tmp_path / name)
    monkeypatch.setenv("ENCODER", str(tmp_path))
    assert require_encoder(encoder.name).model_file.parent.parent == tmp_path
    with pytest.raises(EncoderMismatchError, match="other@0123"):
        require_encoder("other@0123")


def test_find_encoder_respects_encoder_languages(encoder, monkeypatch):
    assert find_encoder("fr") is None
    monkeypatch.setenv("ENCODER_LANGUAGES", "en, fr")
    assert find_encoder("fr") == encoder


def test_empty_encoder_directory_raises_unavailable_error(tmp_path, monkeypatch):
    monkeypatch.setenv("ENCODER", str(tmp_path))
    for get_encoder in (find_encoder, fetch_encoder):
        with pytest.raises(
            EncoderUnavailableError, match=r"contains tokenizer\.json.*ENCODER=none"
        ):
            get_encoder()


def test_encoder_none_disables_encoder(monkeypatch):
    monkeypatch.setenv("ENCODER", "none")
    assert find_encoder() is None
    assert fetch_encoder() is None

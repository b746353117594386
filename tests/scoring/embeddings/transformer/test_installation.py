"""Building the essay encoder, from a small random checkpoint in a temporary hub cache."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from scoring.embeddings.encoder import EncoderUnavailableError
from scoring.embeddings.transformer import installation
from scoring.embeddings.transformer.checkpoints import (
    ENGLISH,
    LAYER_COUNT,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    Checkpoint,
)
from scoring.embeddings.transformer.installation import build_files, install_checkpoint, is_intact
from scoring.embeddings.transformer.network import Network
from tests.support.commands import run_command

CHECKPOINT = Checkpoint("school/small", "a" * 40, is_byte_level=True, outlier_divisors=((3, 4),))
WIDTH, HEAD_COUNT = 32, 4
IDS = [5, 900, 17, 17, 431, 88]


def generate_parameters():
    rng = np.random.default_rng(0)
    shapes = {
        "embeddings.word_embeddings": (1000, WIDTH),
        "embeddings.position_embeddings": (514, WIDTH),
        "embeddings.token_type_embeddings": (1, WIDTH),
        "embeddings.LayerNorm": (WIDTH,),
    }
    for index in range(LAYER_COUNT + 1):
        layer_shapes = {
            **{f"attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")},
            "attention.output.dense": (WIDTH, WIDTH),
            "attention.output.LayerNorm": (WIDTH,),
            "intermediate.dense": (4 * WIDTH, WIDTH),
            "output.dense": (WIDTH, 4 * WIDTH),
            "output.LayerNorm": (WIDTH,),
        }
        shapes |= {f"encoder.layer.{index}.{name}": shape for name, shape in layer_shapes.items()}
    parameters = {}
    for name, shape in shapes.items():
        parameters[f"roberta.{name}.weight"] = rng.normal(len(shape) == 1, 0.1, shape)
        parameters[f"roberta.{name}.bias"] = rng.normal(0, 0.1, shape[0])
    return {name: array.astype(np.float32) for name, array in parameters.items()}


def compute_reference_states(parameters, ids):
    """RoBERTa's forward pass in NumPy, without the start and end tokens' rows."""

    def apply_linear(values, name):
        return values @ parameters[f"roberta.{name}.weight"].T + parameters[f"roberta.{name}.bias"]

    def normalize_layer(values, name):
        centred = values - values.mean(axis=1, keepdims=True)
        scaled = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5)
        return scaled * parameters[f"roberta.{name}.weight"] + parameters[f"roberta.{name}.bias"]

    ids = [0, *ids, 2]
    rows = {"word": ids, "position": np.arange(len(ids)) + 2, "token_type": 0}
    states = sum(
        parameters[f"roberta.embeddings.{k}_embeddings.weight"][v] for k, v in rows.items()
    )
    states = normalize_layer(states, "embeddings.LayerNorm")
    for prefix in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        query, key, value = (
            apply_linear(states, f"{prefix}.attention.self.{name}")
            .reshape(len(ids), HEAD_COUNT, -1)
            .swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        weights = softmax(query @ key.swapaxes(1, 2) / np.sqrt(WIDTH / HEAD_COUNT), axis=2)
        context = (weights @ value).swapaxes(0, 1).reshape(len(ids), WIDTH)
        states = states + apply_linear(context, f"{prefix}.attention.output.dense")
        states = normalize_layer(states, f"{prefix}.attention.output.LayerNorm")
        hidden = apply_linear(states, f"{prefix}.intermediate.dense")
        hidden = hidden * (1 + erf(hidden / np.sqrt(2))) / 2
        states = states + apply_linear(hidden, f"{prefix}.output.dense")
        states = normalize_layer(states, f"{prefix}.output.LayerNorm")
    return states[1:-1]


@pytest.fixture
def snapshot_directory(tmp_path, monkeypatch):
    """The files of `CHECKPOINT` in the hub's cache, with the hub's client offline."""
    directory = tmp_path / "hub" / "models--school--small" / "snapshots" / CHECKPOINT.commit
    directory.mkdir(parents=True)
    shutil.copy(ENGLISH.directory / TOKENIZER_FILE, directory)
    save_file(generate_parameters(), directory / "model.safetensors")
    config = {
        "hidden_size": WIDTH,
        "num_attention_heads": HEAD_COUNT,
        "layer_norm_eps": 1e-5,
        "pad_token_id": 1,
    }
    (directory / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("ESSAY_ENCODER_DIR", str(tmp_path / "built"))
    return directory


@pytest.mark.parametrize(("quantize", "tolerance"), [(False, 1e-4), (True, 0.1)])
def test_graph_matches_numpy_reference(snapshot_directory, tmp_path, quantize, tolerance):
    build_files(CHECKPOINT, snapshot_directory, tmp_path, quantize=quantize)
    actual = Network(tmp_path, is_byte_level=True).compute_states(IDS)
    expected = compute_reference_states(load_file(snapshot_directory / "model.safetensors"), IDS)
    np.testing.assert_allclose(actual, expected, atol=tolerance)


def test_concurrent_calls_build_once(snapshot_directory):
    messages = []
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(install_checkpoint, [CHECKPOINT] * 3, [messages.append] * 3))
    assert sum(message.startswith("Building") for message in messages) == 1
    assert is_intact(CHECKPOINT)
    assert CHECKPOINT.list_builds() == [CHECKPOINT.directory]


def test_damaged_build_is_replaced(snapshot_directory):
    install_checkpoint(CHECKPOINT)
    expected = (path := CHECKPOINT.directory / WEIGHTS_FILE).read_bytes()
    path.write_bytes(expected[::-1])
    assert not is_intact(CHECKPOINT)
    install_checkpoint(CHECKPOINT)
    assert path.read_bytes() == expected


def test_full_disk_leaves_no_partial_build(snapshot_directory, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(installation.shutil, "copyfile", raise_disk_full)
    with pytest.raises(EncoderUnavailableError, match=r"No space left.*ESSAY_ENCODER_DIR"):
        install_checkpoint(CHECKPOINT)
    assert not any(path.is_dir() for path in CHECKPOINT.directory.parent.iterdir())


def test_damaged_download_is_fetched_again(snapshot_directory, tmp_path, monkeypatch):
    intact_directory = shutil.copytree(snapshot_directory, tmp_path / "intact")
    (snapshot_directory / "model.safetensors").write_bytes(b"truncated")
    monkeypatch.setattr(
        installation,
        "download_checkpoint",
        lambda _, force=False: intact_directory if force else snapshot_directory,
    )
    install_checkpoint(CHECKPOINT)
    assert is_intact(CHECKPOINT)


def test_setup_offline_names_each_remedy(tmp_path, isolated_storage):
    environment = {"ENCODER": "none", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    directory = str(tmp_path / "built")
    result = run_command("setup", ESSAY_ENCODER="on", ESSAY_ENCODER_DIR=directory, **environment)
    assert result.returncode == 1
    for expected in ("could not be downloaded", "ESSAY_ENCODER_DIR", "ESSAY_ENCODER=none"):
        assert expected in result.stderr

"""The essay encoder's speed and output against `transformers` on PyTorch in float32."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import read_rows
from scoring.embeddings.transformer.checkpoints import LAYER_COUNT
from scoring.embeddings.transformer.essay_encoder import EssayEncoder, find_essay_encoder
from scoring.embeddings.transformer.installation import build_files, download_checkpoint
from scoring.embeddings.transformer.network import Network, split_windows
from scoring.embeddings.transformer.vector_cache import MemoryVectorCache, use_vector_cache
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.boilerplate import remove_boilerplate

PEER_SCRIPT = Path(__file__).with_name("transformers_encoder.py")
DATA_SETS = {"en": "ellipse", "de": "german"}


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks encoder")
    parser.add_argument("--language", choices=DATA_SETS, default="en")
    parser.add_argument("--essays", type=int, default=30, metavar="N")
    parser.add_argument(
        "--peer-python", default=sys.executable, metavar="PATH", help="one that has transformers"
    )
    options = parser.parse_args(arguments)
    if (encoder := find_essay_encoder(options.language)) is None:
        sys.exit(f"No essay encoder is enabled for {options.language}.")
    rows = read_rows(data_directory / DATA_SETS[options.language] / "essays.csv")
    texts = [row["text"] for row in rows[:: len(rows) // options.essays][: options.essays]]
    analyses = [analyse_text(text, options.language) for text in texts]
    network = encoder.load_network()
    windows_by_essay = [_list_windows(network, analysis) for analysis in analyses]
    windows = [window for essay_windows in windows_by_essay for window in essay_windows]

    (full_seconds, kept_seconds), expected = _run_peer(options.peer_python, encoder, windows)
    network.compute_states(windows[0])
    with use_vector_cache(MemoryVectorCache()):
        started = time.process_time()
        means = encoder.encode_essays(analyses, thread_count=1)
        seconds = time.process_time() - started

    word_count = np.mean([analysis.word_count for analysis in analyses])
    print(f"{encoder.name}: {len(texts)} essays of {word_count:.0f} words, CPU time on one thread")
    print(f"  ours, with tokenising and storing: {seconds / len(texts):.3f} s an essay")
    for label, peer_seconds in (("all layers", full_seconds), ("equal depth", kept_seconds)):
        print(
            f"  transformers, {label}: {peer_seconds / len(texts):.3f} s an essay, "
            f"{peer_seconds / seconds:.2f} times ours"
        )
    _compare_float_graph(encoder, windows[:4], expected)
    bounds = np.cumsum([sum(map(len, essay_windows)) for essay_windows in windows_by_essay])
    expected_means = np.array([states.mean(axis=0) for states in np.split(expected, bounds[:-1])])
    token_states = np.concatenate([network.compute_states(window) for window in windows])
    _print_similarity("int8 token states", token_states, expected)
    _print_similarity("int8 essay vectors", means, expected_means)


def _list_windows(network: Network, analysis: Analysis) -> list[list[int]]:
    body = remove_boilerplate(analysis)
    ids, token_indices, _ = network.tokenize_analysis(body).T
    return [ids[window].tolist() for window in split_windows(body.sentence_indices[token_indices])]


def _run_peer(
    python: str, encoder: EssayEncoder, windows: list[list[int]]
) -> tuple[list[float], NDArray[np.float32]]:
    """Return the CPU seconds at full and at equal depth, and the states of the last kept layer."""
    network, source_directory = encoder.load_network(), download_checkpoint(encoder.checkpoint)
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "windows.json"), Path(directory, "states.npz")
        input_path.write_text(
            json.dumps([[network.start_id, *ids, network.end_id] for ids in windows])
        )
        # -P keeps this package's modules from shadowing those that the peer imports.
        command = [
            python,
            "-P",
            PEER_SCRIPT,
            source_directory,
            LAYER_COUNT,
            input_path,
            output_path,
        ]
        process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if process.returncode:
            sys.exit(f"The baseline failed. Install the `peers` group.\n{process.stderr[-500:]}")
        with np.load(output_path) as result:
            return result["seconds"].tolist(), result["states"]


def _compare_float_graph(
    encoder: EssayEncoder, windows: list[list[int]], expected: NDArray[np.float32]
) -> None:
    checkpoint = encoder.checkpoint
    with tempfile.TemporaryDirectory() as directory:
        build_files(checkpoint, download_checkpoint(checkpoint), Path(directory), quantize=False)
        network = Network(Path(directory), is_byte_level=checkpoint.is_byte_level)
        states = np.concatenate([network.compute_states(window) for window in windows])
    difference = np.abs(states - expected[: len(states)]).max()
    print(f"  our graph in float32: largest difference {difference:.1e}")


def _print_similarity(
    label: str, actual: NDArray[np.float32], expected: NDArray[np.float32]
) -> None:
    """Print cosines after standardising each dimension. Raw states all have cosines near 1."""
    first, second = (
        (rows - rows.mean(axis=0)) / expected.std(axis=0) for rows in (actual, expected)
    )
    cosines = np.vecdot(first, second) / np.sqrt(
        np.vecdot(first, first) * np.vecdot(second, second)
    )
    print(f"  {label}: standardised cosine {cosines.mean():.4f}, lowest {cosines.min():.4f}")

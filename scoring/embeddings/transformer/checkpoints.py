"""The pretrained checkpoints that the essay encoder is built from, and its installed files."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

# Increment when a change to the graph, the tokenisation or the windows changes the vectors.
FORMAT_VERSION = 1
# Essay vectors come from this layer. The masked language model needs all of them.
LAYER_COUNT, FULL_LAYER_COUNT = 6, 12
DIMENSIONS = 768
# In subword tokens, without the start and end tokens.
WINDOW_LENGTH = 254
DIGEST_LENGTH = 16

# Each graph has these, and the language-model head also has `CANDIDATES_NAME`.
INPUT_NAME, OUTPUT_NAME, CANDIDATES_NAME = "input", "output", "candidate_ids"
EMBEDDINGS_FILE, HEAD_FILE = "embeddings.onnx", "head.onnx"
WEIGHTS_FILE, TOKENIZER_FILE, MANIFEST_FILE = "parameters.bin", "tokenizer.json", "manifest.json"


def get_layer_file(index: int) -> str:
    """Each layer is a graph of its own, so that a pass can stop at any depth."""
    return f"layer-{index}.onnx"


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    commit: str
    # Whether a vocabulary entry has one character for each UTF-8 byte, as in GPT-2's BPE.
    is_byte_level: bool
    # (dimension, divisor) for the hidden dimensions whose activations are many times the others'.
    outlier_divisors: tuple[tuple[int, int], ...]
    # Whether the later layers and the masked-language-model head are built too.
    has_language_model: bool = False

    @property
    def built_layer_count(self) -> int:
        return FULL_LAYER_COUNT if self.has_language_model else LAYER_COUNT

    @property
    def file_names(self) -> list[str]:
        """The installed files, except the manifest."""
        layer_files = map(get_layer_file, range(self.built_layer_count))
        head_files = [HEAD_FILE] if self.has_language_model else []
        return [WEIGHTS_FILE, TOKENIZER_FILE, EMBEDDINGS_FILE, *layer_files, *head_files]

    @property
    def digest(self) -> str:
        recipe = (self.commit, self.outlier_divisors, LAYER_COUNT, WINDOW_LENGTH, FORMAT_VERSION)
        return sha256(repr(recipe).encode()).hexdigest()[:DIGEST_LENGTH]

    @property
    def name(self) -> str:
        """The encoder's identity, "repository@digest", as stored in manifests and cache keys."""
        return f"{self.repository}@{self.digest}"

    @property
    def directory(self) -> Path:
        return get_install_root() / f"{Path(self.repository).name}-{self.digest}"

    @property
    def is_installed(self) -> bool:
        names = (*self.file_names, MANIFEST_FILE)
        return all((self.directory / name).is_file() for name in names)

    def list_builds(self) -> list[Path]:
        """Return the directories built from this repository, by this version or by another."""
        return sorted(
            get_install_root().glob(f"{Path(self.repository).name}-{'?' * DIGEST_LENGTH}")
        )


ENGLISH = Checkpoint(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    is_byte_level=True,
    outlier_divisors=((588, 4), (453, 2), (551, 2), (77, 2), (494, 2), (570, 2), (330, 2)),
    has_language_model=True,
)
MULTILINGUAL = Checkpoint(
    "FacebookAI/xlm-roberta-base",
    "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    is_byte_level=False,
    outlier_divisors=((720, 4), (588, 4), (180, 2), (259, 2), (184, 2), (459, 2)),
)
CHECKPOINTS = (ENGLISH, MULTILINGUAL)


def get_install_root() -> Path:
    """Return `ESSAY_ENCODER_DIR`, or a directory in the Hugging Face hub's assets cache."""
    if configured := os.environ.get("ESSAY_ENCODER_DIR"):
        return Path(configured).expanduser()
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE) / "secondreader"

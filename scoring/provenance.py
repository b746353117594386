"""The fingerprint of a space or a model: its inputs, the engine, and all pretrained data."""

from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from scoring import archive
from scoring.embeddings.encoder import get_encoder_digest

# Increment it in any change after which the same inputs give a different space or model.
ENGINE_VERSION = 3
# These ship the dictionaries, frequency lists, tagger lexicon, stemmers, sentence rules and
# language identifier that training reads.
DATA_DISTRIBUTIONS = (
    "py3langid",
    "pyspellchecker",
    "PyStemmer",
    "sentencex",
    "symspellpy",
    "textblob",
    "wordfreq",
)
# Directories of this package whose array, TOML and text files training reads.
WORD_LIST_DIRECTORIES = (
    "features/encoder_quality",
    "features/peg",
    "estimators/essay",
    "estimators/short_answer",
    "text/wordlists",
)


def compute_fingerprint(*inputs: object, encoder_language: str = "") -> str:
    """Return a hash that changes whenever training on `inputs` could give another result.

    `encoder_language` is the language for which training looks up the encoder, or empty if it
    uses none. Raise EncoderUnavailable if that encoder is configured and missing.
    """
    encoder_digest = get_encoder_digest(encoder_language)
    return archive.hash_values(ENGINE_VERSION, get_data_versions(), encoder_digest, inputs)


@cache
def get_data_versions() -> dict[str, str]:
    """Return the version of each data distribution, and the digest of each bundled word list."""
    word_lists = {
        f"{directory}/{file.name}": sha256(file.read_bytes()).hexdigest()
        for directory in WORD_LIST_DIRECTORIES
        for file in (files("scoring") / directory).iterdir()
        if file.name.endswith((".npz", ".toml", ".txt"))
    }
    return {name: version(name) for name in DATA_DISTRIBUTIONS} | word_lists

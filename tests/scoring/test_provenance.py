"""Tests of the inputs that model and space fingerprints depend on."""

import pytest

from scoring import provenance
from scoring.embeddings.encoder import EncoderUnavailableError
from scoring.scale import Scale
from scoring.task import Essay, Task, Trait
from scoring.training import Training

pytestmark = pytest.mark.usefixtures("isolated_storage")


def compute_fingerprints(kind):
    """Return the fingerprints of the model and of the space."""
    task = Task((Trait("Overall", Scale(0, 2)),), references=("Bees carry pollen.",), kind=kind)
    training = Training(task, [Essay("a", "Bees fly.")])
    return training.fingerprint, training.space_fingerprint


@pytest.mark.parametrize("kind", ["essay", "short"])
@pytest.mark.parametrize(
    "changed",
    ["engine", "wordfreq", "textblob", "text/wordlists/en.toml", "text/wordlists/dale_chall.txt"],
)
def test_fingerprints_depend_on_engine_version_and_pretrained_data(kind, changed, monkeypatch):
    before = compute_fingerprints(kind)
    if changed == "engine":
        monkeypatch.setattr(provenance, "ENGINE_VERSION", provenance.ENGINE_VERSION + 1)
    else:
        assert changed in provenance.get_data_versions()
        monkeypatch.setitem(provenance.get_data_versions(), changed, "another version")
    assert set(before).isdisjoint(compute_fingerprints(kind))


def test_encoder_changes_only_short_answer_model_fingerprint(
    other_encoder, install_encoder, tmp_path, monkeypatch
):
    essay, (short, space) = compute_fingerprints("essay"), compute_fingerprints("short")
    monkeypatch.setenv("ENCODER", str(install_encoder(tmp_path / "identical")))
    assert compute_fingerprints("short") == (short, space)
    for source in (other_encoder, "none"):
        monkeypatch.setenv("ENCODER", source)
        assert compute_fingerprints("essay") == essay
        assert compute_fingerprints("short")[0] != short
        assert compute_fingerprints("short")[1] == space
    monkeypatch.setenv("ENCODER", str(tmp_path / "missing"))
    assert compute_fingerprints("essay") == essay
    with pytest.raises(EncoderUnavailableError):
        compute_fingerprints("short")

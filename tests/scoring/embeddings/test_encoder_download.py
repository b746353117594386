"""`setup` against a mock of the Hugging Face hub on loopback."""

import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from scoring.embeddings import encoder_files
from scoring.embeddings.encoder import EncoderUnavailableError, fetch_encoder, find_encoder
from scoring.embeddings.encoder_files import DEFAULT_REVISION, FILES
from tests.support.commands import run_command

pytestmark = pytest.mark.usefixtures("isolated_storage")

FIRST_COMMIT, SECOND_COMMIT = "a" * 40, "b" * 40


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.content = b""
        if "/resolve/" not in self.path:
            self.send_error(404)
            return
        revision, name = self.path.partition("/resolve/")[2].split("/", 1)
        commit = self.server.main_commit if revision == "main" else revision
        self.content = self.server.files[name]
        if commit == SECOND_COMMIT and name == FILES[0]:
            self.content += b"\n"
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{sha256(self.content).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Subprocesses download from this server, into a cache that this process also reads."""
    encoder = find_encoder()
    paths = (encoder.tokenizer_file, encoder.model_file)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {name: path.read_bytes() for name, path in zip(FILES, paths, strict=True)}
        server.main_commit, server.status = FIRST_COMMIT, 200
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "60")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def fetch_in_subprocess():
    run_python("from scoring.embeddings.encoder import fetch_encoder; fetch_encoder()")


def get_commit():
    return find_encoder().tokenizer_file.parent.name


def test_setup_fails_until_pinned_revision_is_downloaded(hub):
    hub.status = 403
    failed = run_command("setup")
    assert failed.returncode == 1
    assert "ENCODER=none" in failed.stderr
    assert "directory" in failed.stderr

    hub.status = 200
    completed = run_command("setup")
    assert (completed.returncode, completed.stdout) == (0, "")
    assert "100%|" in completed.stderr
    assert get_commit() == DEFAULT_REVISION


def test_encoder_stays_pinned_when_branch_moves(hub, monkeypatch):
    monkeypatch.setenv("ENCODER", "school/encoder")
    fetch_in_subprocess()
    expected = find_encoder()
    hub.main_commit = SECOND_COMMIT
    # Another program that shares the cache moves refs/main.
    run_python(
        f"import huggingface_hub as h; [h.hf_hub_download('school/encoder', f) for f in {FILES}]"
    )
    assert fetch_encoder() == expected
    assert get_commit() == FIRST_COMMIT

    monkeypatch.setenv("ENCODER", f"school/encoder@{SECOND_COMMIT}")
    assert get_commit() == SECOND_COMMIT
    assert find_encoder().name != expected.name


def test_corrupt_download_is_reported_and_refetched(hub):
    fetch_in_subprocess()
    expected = find_encoder()
    expected.model_file.write_bytes(b"truncated")
    with pytest.raises(EncoderUnavailableError, match="damaged"):
        find_encoder().encode(["Bees dance."])
    fetch_in_subprocess()
    assert find_encoder() == expected


@pytest.mark.parametrize("source", ["a/b/c", "two words", "@", "a/b@../..", "a/b@"])
def test_find_files_returns_none_for_malformed_source(source):
    assert encoder_files.find_files(source) is None

"""A client that openapi-python-client generates from a running server's schema."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

PACKAGE_NAME = "secondreader_client"


def generate_package(server_url, directory: Path):
    """Write the client's package into `directory`. Any part that it cannot generate is an error."""
    directory.mkdir()
    # The default hooks only format the code.
    (config := directory / "config.yml").write_text("post_hooks: []")
    process = subprocess.run(
        [
            *(sys.executable, "-m", "openapi_python_client", "generate", "--fail-on-warning"),
            *("--url", f"{server_url}/api/v1/schema/", "--meta", "none", "--config", config),
            *("--output-path", directory / PACKAGE_NAME),
        ],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr


class GeneratedClient:
    """One token's client. The package's directory must be in `sys.path`."""

    def __init__(self, server_url, token):
        self.models = import_module(f"{PACKAGE_NAME}.models")
        self.requests = []
        self.client = import_module(PACKAGE_NAME).AuthenticatedClient(
            base_url=server_url,
            token=token,
            raise_on_unexpected_status=True,
            timeout=60,
            httpx_args={"trust_env": False, "event_hooks": {"request": [self.requests.append]}},
        )

    def send_request(self, operation, *path_ids, **arguments):
        """Call `operation`, as "tag.operation_id", and return its parsed body or `Problem`."""
        module = import_module(f"{PACKAGE_NAME}.api.{operation}")
        return module.sync_detailed(*path_ids, client=self.client, **arguments).parsed

    def call_operation(self, operation, *path_ids, **arguments):
        """Return the result of `send_request`, and assert that it is not a `Problem`."""
        result = self.send_request(operation, *path_ids, **arguments)
        assert not isinstance(result, self.models.Problem), result
        return result

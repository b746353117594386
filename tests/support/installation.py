"""A real installation on loopback, for the benchmarks and tests that need its processes."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command

ROOT = Path(__file__).resolve().parents[2]


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until[Result](
    condition: Callable[[], Result | None],
    description: str,
    timeout: float = 180,
    poll_interval: float = 0.05,
) -> Result:
    """Poll `condition` until it returns a truthy value, and return that value.

    Raise TimeoutError, naming `description`, after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {description}.")
        time.sleep(poll_interval)
    return result


def run_in_subprocess[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` in a new process, since Django can be configured only once per process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def parse_worker_pid(worker_name: str) -> int:
    return int(worker_name.partition("@")[0].rpartition(".")[2])


def is_process_group_alive(leader: subprocess.Popen[bytes]) -> bool:
    leader.poll()
    try:
        os.killpg(leader.pid, 0)
    except ProcessLookupError:
        return False
    return True


@dataclass
class LocalInstallation:
    """A runner of `manage.py` with its own data directory, port and extra `environment`."""

    root_directory: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    port: int = field(default_factory=find_free_port)
    started_processes: list[subprocess.Popen[bytes]] = field(default_factory=list)

    @property
    def environment_variables(self) -> dict[str, str]:
        return {
            "DJANGO_SETTINGS_MODULE": "config.settings",
            "DATA_DIR": str(self.root_directory / "data"),
            "HOST": "127.0.0.1",
            "PORT": str(self.port),
            "DATABASE_URL": "",
            "REDIS_URL": "",
            "STORAGE_DIR": "",
            **self.environment,
        }

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self) -> str:
        return (self.root_directory / "log").read_text()

    def attach_current_process(self) -> None:
        """Configure Django in this process for the installation, and migrate its database."""
        os.environ.update(self.environment_variables)
        django.setup()
        call_command("migrate", verbosity=0, skip_checks=True)

    def run_management_command(self, *arguments: object) -> str:
        """Run a command and return its standard output. Raise RuntimeError if it fails."""
        result = subprocess.run(
            _build_manage_command(arguments),
            env=os.environ | self.environment_variables,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise RuntimeError(f"{arguments[0]} failed: {result.stderr}")
        return result.stdout

    def start_process_group(self, *arguments: object) -> subprocess.Popen[bytes]:
        """Run `start` as the leader of a new process group."""
        self.root_directory.mkdir(parents=True, exist_ok=True)
        with (self.root_directory / "log").open("ab") as log:
            process = subprocess.Popen(
                _build_manage_command(("start", *arguments)),
                env=os.environ | self.environment_variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.started_processes.append(process)
        return process

    def get_health_status(self) -> int | None:
        """Return the status code of /healthz, or None if the connection fails."""
        try:
            with urllib.request.urlopen(f"{self.url}/healthz", timeout=10) as response:
                return int(response.status)
        except urllib.error.HTTPError as error:
            return error.code
        except OSError:
            return None

    def wait_until_healthy(self) -> None:
        wait_until(
            lambda: self.get_health_status() == 200, "the server and a worker", poll_interval=0.2
        )

    def kill_process_group(self, process: subprocess.Popen[bytes]) -> None:
        """Send SIGKILL to `process` and all its workers."""
        self.started_processes.remove(process)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self) -> LocalInstallation:
        return self

    def __exit__(self, *_: object) -> None:
        for process in list(self.started_processes):
            self.kill_process_group(process)


def _build_manage_command(arguments: tuple[object, ...]) -> list[str]:
    return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

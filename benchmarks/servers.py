"""Temporary PostgreSQL and Redis servers on loopback, run from the system's packages."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import redis

from tests.support.installation import find_free_port, wait_until


def _find_executable(name: str) -> str:
    # Debian installs PostgreSQL's executables outside PATH.
    debian_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    executable = shutil.which(
        name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian_directories)])
    )
    if executable is None:
        raise SystemExit(f"This needs PostgreSQL and Redis, and {name} is not installed.")
    return executable


class Postgres:
    def __init__(self, directory: Path) -> None:
        self.directory, self.port = directory, find_free_port()
        self.url = f"postgres://secondreader@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        directory.mkdir(mode=0o700)
        if self.owner:
            shutil.chown(directory, self.owner)
        self._run_program(
            "initdb", "-U", "secondreader", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"
        )

    def _run_program(self, program: str, *arguments: str) -> None:
        command = [_find_executable(program), "-D", str(self.directory), *arguments]
        subprocess.run(
            command, check=True, user=self.owner, cwd=self.directory, stdout=subprocess.DEVNULL
        )

    def start(self) -> None:
        self._run_program(
            "pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''"
        )

    def stop(self) -> None:
        """Stop in immediate mode, so that the next start performs crash recovery."""
        if (self.directory / "postmaster.pid").exists():
            self._run_program("pg_ctl", "stop", "-m", "immediate")


class Redis:
    def __init__(self, directory: Path) -> None:
        self.directory, self.port = directory, find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(host="127.0.0.1", port=self.port, socket_timeout=5)

    def start(self) -> None:
        options = ("--bind", "127.0.0.1", "--port", str(self.port), "--save", "")
        self.process = subprocess.Popen(
            [_find_executable("redis-server"), *options],
            cwd=self.directory,
            stdout=subprocess.DEVNULL,
        )
        wait_until(self._is_ready, "Redis")

    def _is_ready(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.ConnectionError:
            return False

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def suspend_process(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume_process(self) -> None:
        self.process.send_signal(signal.SIGCONT)


@contextmanager
def run_servers() -> Iterator[tuple[Postgres, Redis]]:
    """Start PostgreSQL and Redis, yield them, and stop both on exit."""
    # Handle SIGTERM as an interrupt: PostgreSQL is a daemon, and would outlive this process.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="secondreader-servers-") as name:
        directory = Path(name)
        directory.chmod(0o755)
        postgres, broker = Postgres(directory / "postgres"), Redis(directory)
        broker.start()
        try:
            postgres.start()
            yield postgres, broker
        finally:
            broker.stop()
            postgres.stop()


def build_environment(postgres: Postgres, broker: Redis) -> dict[str, str]:
    return {"DATABASE_URL": postgres.url, "REDIS_URL": broker.url}

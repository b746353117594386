"""Runs Harper in a child process, whose standard output and standard error are discarded.

Harper's native code prints words of the text to file descriptor 1, and a Rust panic can quote the
text on descriptor 2. Redirecting those in this process would also discard other threads' output.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TypedDict, cast

SERVER_PATH = Path(__file__).with_name("harper_server.py")
# The second attempt, in a new process, covers a process that was killed while it was idle.
MAX_ATTEMPTS = 2


class Lint(TypedDict):
    rule: str
    kind: str
    text: str
    start: int
    end: int
    fixes: list[str]


class HarperClient:
    """Thread-safe. The child process starts on first use, and again after a crash or a fork."""

    process: subprocess.Popen[bytes] | None

    def __init__(self, disabled_rules: Sequence[str]) -> None:
        # -P keeps this package's modules from shadowing the standard library's.
        self._command = [sys.executable, "-P", str(SERVER_PATH), *disabled_rules]
        self._reset_state()
        os.register_at_fork(after_in_child=self._reset_state)
        atexit.register(self.stop_process)

    def lint_sentence(self, sentence: str) -> list[Lint]:
        """Return the lints of `sentence`, ordered by rule.

        Raises:
            RuntimeError: If the child process exits during each of `MAX_ATTEMPTS` attempts.
        """
        with self._lock:
            for _ in range(MAX_ATTEMPTS):
                response = b""
                try:
                    with suppress(BrokenPipeError):
                        response = self._send_request(sentence)
                finally:
                    # After an interruption, an unread response would answer the next request.
                    is_complete = response.endswith(b"\n")
                    exit_status = None if is_complete else self.stop_process()
                if is_complete:
                    return cast(list[Lint], json.loads(response))
        raise RuntimeError(f"The grammar checker's process exited with status {exit_status}.")

    def stop_process(self) -> int | None:
        """End the child process and return its exit status, or None if there is no process."""
        process, self.process = self.process, None
        if process is None:
            return None
        process.kill()
        process.communicate()
        return process.returncode

    def _reset_state(self) -> None:
        self._lock = threading.Lock()
        self.process = None

    def _send_request(self, sentence: str) -> bytes:
        if self.process is None:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        requests = cast(IO[bytes], self.process.stdin)
        requests.write(json.dumps(sentence).encode() + b"\n")
        requests.flush()
        return cast(IO[bytes], self.process.stdout).readline()

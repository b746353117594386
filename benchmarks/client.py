"""An HTTP client for the API that retries a submission until the server accepts it."""

import json
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

from tests.support.installation import LocalInstallation

RETRY_TIMEOUT_SECONDS = 180


@dataclass
class RetryingClient:
    url: str
    token: str
    # The time of the first request for each accepted essay, by essay id.
    sent_at_by_id: dict[str, float] = field(default_factory=dict)
    # The status code of each failed request, or None if there was no response.
    failure_statuses: list[int | None] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)

    @classmethod
    def from_installation(cls, site: LocalInstallation) -> RetryingClient:
        site.run_management_command("reset_admin_password")
        return cls(site.url, site.run_management_command("create_token", "admin").split()[-1])

    def request_json(self, path: str, body: object = None) -> tuple[int, Any]:
        """Return the status code and decoded body of the response.

        The method is POST if `body` is not None, else GET. A bytes `body` is sent unencoded.
        """
        try:
            with urllib.request.urlopen(self._build_request(path, body), timeout=600) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def submit_essay(self, prompt_id: int, essay_id: str, text: str) -> None:
        body = {"prompt": prompt_id, "external_id": essay_id, "text": text}
        request = self._build_request("submissions/", body)
        sent_at = time.time()
        # HTTP 409 means that an earlier request with this `essay_id` succeeded.
        while (status := self._send_request(request)) not in (
            HTTPStatus.ACCEPTED,
            HTTPStatus.CONFLICT,
        ):
            self.failure_statuses.append(status)
            if time.time() - sent_at > RETRY_TIMEOUT_SECONDS:
                raise TimeoutError(f"Essay {essay_id} was not accepted. The last status: {status}.")
            time.sleep(0.5)
        self.sent_at_by_id.setdefault(essay_id, sent_at)

    def _build_request(self, path: str, body: object) -> urllib.request.Request:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Token {self.token}", "Content-Type": "application/json"}
        return urllib.request.Request(f"{self.url}/api/v1/{path}", data, headers)

    def _send_request(self, request: urllib.request.Request) -> int | None:
        started = time.perf_counter()
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return int(response.status)
        except urllib.error.HTTPError as error:
            return error.code
        except OSError, HTTPException:
            return None
        finally:
            self.latencies.append(time.perf_counter() - started)

"""A webhook receiver on loopback, which records its requests."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook


@dataclass
class ReceivedRequest:
    path: str
    headers: dict[str, str]
    body: bytes


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.condition:
            self.server.requests.append(ReceivedRequest(self.path, headers, body))
            self.server.condition.notify_all()
        self.server.write_response(self)

    def log_message(self, *args):
        pass


class WebhookReceiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.requests, self.connection_count = [], 0
        self.condition = threading.Condition()
        self.status_code, self.response_headers, self.response_body = 200, {}, b""
        # While it is cleared, requests are recorded and get no response.
        self.may_respond = threading.Event()
        self.may_respond.set()

    def verify_request(self, request, client_address):
        self.connection_count += 1
        return True

    def handle_error(self, request, client_address):
        """Ignore a sender that has closed its connection."""

    def write_response(self, handler):
        self.may_respond.wait()
        handler.send_response(self.status_code)
        for name, value in self.response_headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(self.response_body)

    def get_events(self, secret):
        """Return the payloads in order of arrival. Raises if a signature does not match."""
        return [Webhook(secret).verify(request.body, request.headers) for request in self.requests]

    def wait_for_event(self, secret, event_type, timeout=60):
        """Return the first payload of `event_type`, waiting up to `timeout` seconds for it."""

        def find_event():
            events = self.get_events(secret)
            return next((event for event in events if event["type"] == event_type), None)

        with self.condition:
            event = self.condition.wait_for(find_event, timeout)
        assert event, f"No {event_type} event arrived in {timeout} s."
        return event


@contextmanager
def run_receiver(ssl_context=None):
    with WebhookReceiver() as receiver:
        if ssl_context:
            receiver.socket = ssl_context.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.may_respond.set()
            receiver.shutdown()

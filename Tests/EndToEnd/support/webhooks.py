"""A receiver of webhooks on loopback."""

import http.server
import queue
import threading

import pytest


class Receiver(http.server.HTTPServer):
    """Answers with `status`, and queues each request with that. With None it hangs up."""

    def __init__(self):
        self.requests, self.status = queue.Queue(), 204
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?for=accounting"

    def next_taken(self):
        while (request := self.requests.get())[0] != 204:
            pass
        return request[1:]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        if status:
            self.send_response(status)
            self.end_headers()
        self.server.requests.put((status, body, dict(self.headers)))


@pytest.fixture
def receiver():
    with Receiver() as running:
        threading.Thread(target=running.serve_forever, args=[0.05]).start()
        yield running
        running.shutdown()

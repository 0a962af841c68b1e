"""What the independent servers share: HTTP on loopback, a record of the requests, and faults on demand.

peer.fail("/user/topup", status=500)                   # refuses the next one unseen
peer.fail("/user/topup", drop=True, after=True)        # pays, then hangs up
peer.fail("/user/topup", body=b"<html>", after=True)   # pays, then answers 200 with this
fault = peer.fail("/user/topup", hold=True)            # fault.reached.wait(), fault.release()
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from decimal import Decimal
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from .throwaway_ca import ThrowawayCA


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)


@dataclass
class Fault:
    """What happens to one request, once. With `after`, the request takes effect first."""

    status: int | None = None
    body: bytes | dict | None = None
    headers: dict = field(default_factory=dict)
    drop: bool = False
    hold: bool = False
    after: bool = False
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


class Refusal(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class BasePeer:
    """`tls` is True, or the keyword arguments of a `ThrowawayCA`; `ca_file` and `pin` are then set.

    A dialect gives `base_path`, which paths are written without, `_process` and `_failure`.
    """

    base_path = ""

    def __init__(self, *, tls=False, address=None):
        self.address = address or ("127.0.0.1", 0)
        self.requests = []
        self.sends_date = True
        self._faults = []
        self._lock = threading.Condition()
        self._ca = ThrowawayCA(**({} if tls is True else tls)) if tls else None
        self.ca_file, self.pin = (self._ca.file, self._ca.pin) if tls else (None, None)
        self.tls = self._ca and self._ca.context
        self._server = _Server(self, self.tls)
        host = address[0] if address else "localhost"
        self.url = f"{'https' if tls else 'http'}://{host}:{self._server.server_port}{self.base_path}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.stop()
        for _, fault in self._faults:
            fault.release()
        if self._ca:
            self._ca.remove()

    def stop_listening(self):
        """Refuses new connections, and lets the open ones finish."""
        self._server.shutdown()
        self._server.socket.close()

    @property
    def connections(self):
        """How many it has accepted so far."""
        return len(self._server.connections)

    def fail(self, path, **how):
        """Queues a `Fault` for the next request to `path`; a path that ends in / covers all below it."""
        fault = Fault(**how)
        self._faults.append((path, fault))
        return fault

    def requests_to(self, path):
        return [request for request in self.requests if covers(path, request.path)]

    def wait_until(self, condition):
        """Looks again whenever a request has come or has been answered."""
        with self._lock:
            return self._lock.wait_for(condition)

    def answer(self, request):
        """The status, headers and body for a request, or None to hang up."""
        fault = self._take_fault(request)
        reply = self._process(request) if fault.after else None
        fault.reached.set()
        if fault.hold:
            fault.released.wait()
        if fault.drop:
            return None
        if fault.status or fault.body is not None:
            status = fault.status or 200
            reply = status, self._failure(status, "Injected fault") if fault.body is None else fault.body
        status, body = reply or self._process(request)
        with self._lock:
            self._lock.notify_all()
        return status, fault.headers, body if isinstance(body, bytes) else json.dumps(body).encode()

    def _take_fault(self, request):
        with self._lock:
            self.requests.append(request)
            self._lock.notify_all()
            for index, (path, fault) in enumerate(self._faults):
                if path and covers(path, request.path):
                    # It stays in the list, so that `stop` can release it.
                    self._faults[index] = None, fault
                    return fault
        return Fault()

    def _process(self, request):
        """The status, and the body as bytes or as a value for JSON."""
        raise NotImplementedError

    def _failure(self, status, message):
        """The body of an error."""
        raise NotImplementedError


def covers(pattern, path):
    return path.startswith(pattern) if pattern.endswith("/") else path == pattern


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, peer, tls):
        super().__init__(peer.address, _Handler)
        self.peer, self.tls, self.connections = peer, tls, set()

    def finish_request(self, connection, address):
        # Clients hang up and refuse certificates on purpose. The handshake runs on the connection's thread.
        with contextlib.suppress(OSError):
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection:
                self.connections.add(connection)
                super().finish_request(connection, address)

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        base = self.server.peer.base_path
        path = self.path.removeprefix(base) if self.path.startswith(base) else f"outside:{self.path}"
        reply = self.server.peer.answer(Request(self.command, path, self.headers, body))
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        (self.send_response if self.server.peer.sends_date else self.send_response_only)(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        # A fault that promises more than it sends is a truncated reply.
        self.close_connection |= "Content-Length" in headers

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass

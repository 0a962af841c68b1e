"""A server of the `webauthn` dialect that shares no code with thumblatch. py_webauthn checks its signatures.

Like a stock server, it ignores the envelope in the client data. Paths are written without `/api/v1`.

    with Peer() as peer:
        peer.add_account("ana@example.com", "secret")
        peer.fail("/user/topup", status=500)                   # refuses the next one unseen
        peer.fail("/user/topup", drop=True, after=True)        # pays, then hangs up
        peer.fail("/user/topup", body=b"<html>", after=True)   # pays, then answers 200 with this
        fault = peer.fail("/user/topup", hold=True)            # fault.reached.wait(), fault.release()
"""

import contextlib
import json
import secrets
import socket
import threading
from dataclasses import dataclass, field
from decimal import Decimal
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

import webauthn
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url, structs
from webauthn.helpers.exceptions import WebAuthnException

from .throwaway_ca import ThrowawayCA

BASE_PATH = "/api/v1"


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)


@dataclass
class Ceremony:
    """An accepted registration or assertion. `verify_…_response(**arguments)` checks it again."""

    user: str
    arguments: dict
    result: object

    @property
    def credential(self):
        return self.arguments["credential"]

    @property
    def client_data(self):
        return json.loads(base64url_to_bytes(self.credential["response"]["clientDataJSON"]))


@dataclass
class TopUp:
    """Money that moved."""

    user: str
    key: str | None
    body: dict
    receipt: dict


@dataclass
class Account:
    user: str
    password: str
    balance: Decimal
    handle: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    # Credential id -> (COSE key, counter)
    keys: dict = field(default_factory=dict)
    # "register" or "auth" -> the newest challenge
    challenges: dict = field(default_factory=dict)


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


class Peer:
    """`tls` is True, or the keyword arguments of a `ThrowawayCA`; `ca_file` and `pin` are then set."""

    rp_id = "localhost"
    origin = "https://localhost"

    def __init__(self, *, idempotent=False, tls=False):
        self.idempotent = idempotent
        self.attestation = "none"
        self.expires_in = 900
        self.accounts = {}
        self.requests, self.registrations, self.assertions, self.topups = [], [], [], []
        self._access, self._refresh, self._spent, self._verifications = {}, {}, {}, {}
        self._faults = []
        self._lock = threading.Lock()
        self._ca = ThrowawayCA(**({} if tls is True else tls)) if tls else None
        self.ca_file, self.pin = (self._ca.file, self._ca.pin) if tls else (None, None)
        self._server = _Server(self, self._ca and self._ca.context)
        self.url = f"{'https' if tls else 'http'}://localhost:{self._server.server_port}{BASE_PATH}"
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

    def add_account(self, user, password, balance="10000.00"):
        self.accounts[user] = Account(user, password, Decimal(balance))
        return self.accounts[user]

    def expire_access_tokens(self):
        with self._lock:
            self._access.clear()

    def revoke_refresh_tokens(self):
        with self._lock:
            self._refresh.clear()

    def fail(self, path, **how):
        """Queues a `Fault` for the next request to `path`; a path that ends in / covers all below it."""
        fault = Fault(**how)
        self._faults.append((path, fault))
        return fault

    def requests_to(self, path):
        return [request for request in self.requests if _covers(path, request.path)]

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
            reply = status, _wrap(status, "Injected fault") if fault.body is None else fault.body
        status, body = reply or self._process(request)
        return status, fault.headers, body if isinstance(body, bytes) else json.dumps(body).encode()

    def _take_fault(self, request):
        with self._lock:
            self.requests.append(request)
            for index, (path, fault) in enumerate(self._faults):
                if path and _covers(path, request.path):
                    # It stays in the list, so that `stop` can release it.
                    self._faults[index] = None, fault
                    return fault
        return Fault()

    def _process(self, request):
        routes = {
            ("POST", "/mobile/auth/login"): self._login,
            ("POST", "/mobile/auth/refresh"): self._rotate,
            ("POST", "/auth/logout"): self._logout,
            ("GET", "/biometric/register/options"): self._registration_options,
            ("POST", "/biometric/register/verify"): self._register,
            ("GET", "/biometric/auth/options"): self._assertion_options,
            ("POST", "/biometric/auth/verify"): self._verify,
            ("POST", "/user/topup"): self._top_up,
        }
        route = routes.get((request.method, request.path))
        if self.idempotent and request.method == "GET" and _covers("/user/topup/", request.path):
            route = self._look_up
        try:
            if route is None:
                raise Refusal(404, "No such route")
            if request.method == "POST" and request.headers.get_content_type() != "application/json":
                raise Refusal(415, "Send JSON")
            with self._lock:
                return 200, _wrap(200, "OK", route(request))
        except Refusal as refusal:
            return refusal.status, _wrap(refusal.status, str(refusal))
        except (WebAuthnException, KeyError, ValueError) as error:
            return 400, _wrap(400, f"{type(error).__name__}: {error}")

    def _caller(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or token not in self._access:
            raise Refusal(401, "Access token expired")
        return self._access[token][0]

    def _issue(self, account, family):
        access, refresh = (f"{kind}-{secrets.token_urlsafe(24)}" for kind in ("access", "refresh"))
        self._access[access] = self._refresh[refresh] = account, family
        return {"accessToken": access, "refreshToken": refresh, "expiresIn": self.expires_in}

    def _revoke(self, login):
        for tokens in (self._access, self._refresh):
            for token in [token for token, owner in tokens.items() if owner == login]:
                del tokens[token]

    def _login(self, request):
        body = request.json
        user = body.get("email") or body["phoneNumber"]
        account = self.accounts.get(user)
        if not account or account.password != body["password"] or ("email" in body) != ("@" in user):
            raise Refusal(401, "Invalid credentials")
        return {"user": {"id": account.handle.hex()}, **self._issue(account, family=object())}

    def _rotate(self, request):
        """A refresh token works once, and using it again ends its whole login."""
        token = request.json["refreshToken"]
        if token not in self._refresh:
            self._revoke(self._spent.get(token))
            raise Refusal(401, "Invalid refresh token")
        self._spent[token] = self._refresh.pop(token)
        return self._issue(*self._spent[token])

    def _logout(self, request):
        self._revoke(self._refresh.get(request.json["refreshToken"]))

    def _registration_options(self, request):
        account = self._caller(request)
        options = webauthn.generate_registration_options(
            rp_id=self.rp_id,
            rp_name="Peer",
            user_id=account.handle,
            user_name=account.user,
            attestation=structs.AttestationConveyancePreference(self.attestation),
        )
        account.challenges["register"] = options.challenge
        return json.loads(webauthn.options_to_json(options))

    def _expectations(self, request, account, ceremony):
        if ceremony not in account.challenges:
            raise Refusal(400, "Challenge expired")
        return {
            "credential": request.json,
            "expected_challenge": account.challenges.pop(ceremony),
            "expected_rp_id": self.rp_id,
            "expected_origin": self.origin,
            "require_user_verification": True,
        }

    def _register(self, request):
        account = self._caller(request)
        arguments = self._expectations(request, account, "register")
        result = webauthn.verify_registration_response(**arguments)
        account.keys[result.credential_id] = result.credential_public_key, result.sign_count
        self.registrations.append(Ceremony(account.user, arguments, result))
        return {
            "enrollmentId": secrets.token_hex(8),
            "credentialId": bytes_to_base64url(result.credential_id),
        }

    def _assertion_options(self, request):
        account = self._caller(request)
        options = webauthn.generate_authentication_options(
            rp_id=self.rp_id,
            allow_credentials=[structs.PublicKeyCredentialDescriptor(id=key) for key in account.keys],
        )
        account.challenges["auth"] = options.challenge
        return json.loads(webauthn.options_to_json(options))

    def _verify(self, request):
        account = self._caller(request)
        arguments = self._expectations(request, account, "auth")
        credential_id = base64url_to_bytes(request.json["rawId"])
        if credential_id not in account.keys:
            raise Refusal(404, "Credential not found")
        handle = request.json["response"].get("userHandle")
        if handle is not None and base64url_to_bytes(handle) != account.handle:
            raise Refusal(403, "Wrong user handle")
        key, counter = account.keys[credential_id]
        arguments |= {"credential_public_key": key, "credential_current_sign_count": counter}
        result = webauthn.verify_authentication_response(**arguments)
        account.keys[credential_id] = key, result.new_sign_count
        self.assertions.append(Ceremony(account.user, arguments, result))
        token = f"verification-{secrets.token_urlsafe(24)}"
        self._verifications[token] = account
        return {"verified": True, "verificationToken": token}

    def _earlier(self, account, key):
        return next((done for done in self.topups if (done.user, done.key) == (account.user, key)), None)

    def _top_up(self, request):
        account, body, key = self._caller(request), request.json, request.headers.get("Idempotency-Key")
        token = body.pop("verificationToken")
        if self.idempotent and key and (earlier := self._earlier(account, key)):
            if earlier.body != body:
                raise Refusal(422, "The key belongs to another payment")
            return earlier.receipt
        if self._verifications.pop(token, None) is not account:
            raise Refusal(403, "Invalid verification token")
        if type(body["amount"]) not in (int, Decimal) or body["amount"] <= 0 or not body["recipientPhone"]:
            raise Refusal(400, "Invalid amount or recipient")
        if body["amount"] > account.balance:
            raise Refusal(402, "Insufficient balance")
        account.balance -= body["amount"]
        receipt = {
            "transactionId": f"txn-{len(self.topups) + 1}",
            "status": "completed",
            "amount": float(body["amount"]),
            "balance": float(account.balance),
        }
        self.topups.append(TopUp(account.user, key, body, receipt))
        return receipt

    def _look_up(self, request):
        earlier = self._earlier(self._caller(request), unquote(request.path.rpartition("/")[2]))
        if not earlier:
            raise Refusal(404, "No such payment")
        return earlier.receipt


def _covers(pattern, path):
    return path.startswith(pattern) if pattern.endswith("/") else path == pattern


def _wrap(status, message, data=None):
    return {"success": status < 400, "message": message, "statusCode": status, "data": data}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, peer, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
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
        path = (
            self.path.removeprefix(BASE_PATH) if self.path.startswith(BASE_PATH) else f"outside:{self.path}"
        )
        reply = self.server.peer.answer(Request(self.command, path, self.headers, body))
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        # A fault that promises more than it sends is a truncated reply.
        self.close_connection |= "Content-Length" in headers

    do_POST = do_GET

    def log_message(self, *_):
        pass

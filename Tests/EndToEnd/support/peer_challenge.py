"""A server of the `challenge` dialect, on `cryptography`, that shares no code with thumblatch.

Its errors have no code. Without `binding` its challenges are opaque, and without `lists` it has only the
confirmation calls that the upstream service documents, whose status has no challenge.
"""

import base64
import hashlib
import json
import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .peer import BasePeer, Refusal

SIGNED_BYTES = {
    "utf8": str.encode,
    "utf8-sha256": lambda challenge: hashlib.sha256(challenge.encode()).digest(),
    "base64": lambda challenge: base64.b64decode(challenge, validate=True),
}


@dataclass
class Device:
    id: str
    user: str
    registration: dict
    key: ec.EllipticCurvePublicKey
    push_address: str | None = None


@dataclass(eq=False)
class Login:
    """A family of tokens. One from a password has no device."""

    user: str
    device: Device | None = None
    remember: bool | None = None


@dataclass
class Confirmation:
    user: str
    # What the status call answers. A test may change it.
    shown: dict
    challenge: str
    reason: str | None = None

    @property
    def id(self):
        return self.shown["confirmationId"]

    @property
    def status(self):
        return self.shown["status"]


class ChallengePeer(BasePeer):
    """`publish(address, message)` delivers its pushes."""

    base_path = "/api/v1/auth"

    def __init__(self, *, binding=True, lists=True, signed_bytes="utf8", publish=None, tls=False):
        self.binding, self.signed_bytes, self.publish = binding, signed_bytes, publish
        self.lists = lists
        self.expires_in = 900
        # The `data` for paths outside the dialect.
        self.scripted = {}
        self.passwords, self.devices, self.confirmations = {}, {}, {}
        self._sessions, self._access, self._refresh, self._spent = {}, {}, {}, {}
        super().__init__(tls=tls)

    def add_account(self, user, password):
        self.passwords[user] = password

    @property
    def logins(self):
        """Those that can still be refreshed."""
        return list(self._refresh.values())

    def expire_access_tokens(self):
        with self._lock:
            self._access.clear()

    def revoke_refresh_tokens(self):
        with self._lock:
            self._refresh.clear()

    def ask(self, user, action="transfer", payload=None, lifetime=300):
        """Starts a confirmation, as the user's other device would, and pushes the news."""
        id, payload = f"c-{secrets.token_hex(6)}", {"amount": "12.50"} if payload is None else payload
        shown = {"confirmationId": id, "actionType": action, "actionPayload": payload}
        shown["expiresAt"] = _time(lifetime)
        if self.binding:
            shown["binding"] = json.dumps(shown)
        challenge = self._challenge("confirm", shown.get("binding"))
        shown |= {"createdAt": _time(0), "status": "pending"}
        hint = {"type": "confirmation_request", "confirmationId": id}
        (shown if self.lists else hint)["challenge"] = challenge
        with self._lock:
            self.confirmations[id] = Confirmation(user, shown, challenge)
        self.push(user, hint)
        return self.confirmations[id]

    def push(self, user, message):
        for device in list(self.devices.values()):
            if self.publish and device.user == user and device.push_address:
                self.publish(device.push_address, message)

    def _failure(self, status, message):
        return {"message": message, "statusCode": status}

    def _process(self, request):
        routes = {
            "POST /login": self._password_login,
            "POST /refresh": lambda request: self._rotate(request, signed=False),
            "POST /logout": self._logout,
            "POST /devices/register/challenge": self._begin_registration,
            "POST /devices/register/verify": self._finish_registration,
            "POST /mobile/challenge": self._begin_login,
            "POST /mobile/biometric": self._finish_login,
            "POST /mobile/refresh": lambda request: self._rotate(request, signed=True),
            "GET /devices": self._list_devices,
            "DELETE /devices/([^/]+)": self._delete_device,
            "PUT /devices/fcm-token": self._set_push_address,
            "POST /confirmation/initiate": self._initiate,
            "GET /confirmation/pending": self._pending,
            "GET /confirmation/([^/]+)/status": lambda request, id: (
                self._find(self._caller(request), id).shown
            ),
            "POST /confirmation/([^/]+)/verify": self._approve,
            "POST /confirmation/([^/]+)/reject": self._reject,
        }
        if request.path in self.scripted:
            return 200, {"data": self.scripted[request.path]}
        try:
            if request.body and request.headers.get_content_type() != "application/json":
                raise Refusal(415, "Send JSON")
            for pattern, route in routes.items():
                if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                    with self._lock:
                        return 200, {"data": route(request, *match.groups())}
            raise Refusal(404, "No such route")
        except Refusal as refusal:
            return refusal.status, self._failure(refusal.status, str(refusal))
        except (KeyError, ValueError) as error:
            return 400, self._failure(400, f"{type(error).__name__}: {error}")

    def _caller(self, request, signed=None):
        """`signed` says which kind of token the call needs, if it matters."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or token not in self._access:
            raise Refusal(401, "Token expired")
        if signed not in (None, bool(self._access[token].device)):
            raise Refusal(403, "Wrong kind of token")
        return self._access[token]

    def _issue(self, login):
        access, refresh = (f"{kind}-{secrets.token_urlsafe(24)}" for kind in ("access", "refresh"))
        self._access[access] = self._refresh[refresh] = login
        return {
            "accessToken": access,
            "refreshToken": refresh,
            "accessTokenExpiresAt": _time(self.expires_in),
            "refreshTokenExpiresAt": _time(30 * 86400),
        }

    def _revoke(self, is_ended):
        for tokens in (self._access, self._refresh):
            for token in [token for token, login in tokens.items() if is_ended(login)]:
                del tokens[token]

    def _password_login(self, request):
        if self.passwords.get(request.json["email"]) != request.json["password"]:
            raise Refusal(401, "Invalid credentials")
        return self._issue(Login(request.json["email"]))

    def _rotate(self, request, signed):
        """A refresh token works once, at the path for its kind. Using it again ends its whole login."""
        token = request.json["refreshToken"]
        if token not in self._refresh or bool(self._refresh[token].device) != signed:
            self._revoke(lambda login: login is self._spent.get(token))
            raise Refusal(401, "Invalid refresh token")
        self._spent[token] = self._refresh.pop(token)
        return self._issue(self._spent[token])

    def _logout(self, request):
        self._caller(request)
        ended = self._refresh.get(request.json["refreshToken"])
        self._revoke(lambda login: login is ended)
        return {}

    def _challenge(self, purpose, binding=None):
        random = secrets.token_bytes(32)
        if not self.binding:
            return base64.b64encode(random).decode()
        parts = [random, hashlib.sha256(binding.encode()).digest()] if binding else [random]
        text = ".".join(["tl1", purpose, *map(_base64url, parts)])
        return base64.b64encode(text.encode()).decode() if self.signed_bytes == "base64" else text

    def _begin(self, purpose, device):
        session, challenge = secrets.token_hex(8), self._challenge(purpose)
        self._sessions[purpose, session] = device, challenge
        return {"challenge": challenge, "sessionId": session, "expiresAt": _time(120)}

    def _finish(self, purpose, request):
        if (purpose, request.json["sessionId"]) not in self._sessions:
            raise Refusal(400, "Invalid challenge")
        device, challenge = self._sessions.pop((purpose, request.json["sessionId"]))
        self._verify(device, challenge, request)
        return device

    def _verify(self, device, challenge, request):
        signature = base64.b64decode(request.json["signedChallenge"], validate=True)
        try:
            device.key.verify(
                signature, SIGNED_BYTES[self.signed_bytes](challenge), ec.ECDSA(hashes.SHA256())
            )
        except InvalidSignature:
            raise Refusal(401, "Authentication failed") from None

    def _known(self, fingerprint):
        return [d for d in self.devices.values() if d.registration["deviceFingerprint"] == fingerprint]

    def _begin_registration(self, request):
        login, body = self._caller(request, signed=False), request.json
        key = serialization.load_pem_public_key(body["publicKey"].encode())
        if body["keyAlgorithm"] != "ES256" or key.curve.name != "secp256r1" or not body["deviceName"]:
            raise Refusal(400, "Unusable key")
        if self._known(body["deviceFingerprint"]):
            raise Refusal(409, "Device already registered")
        device = Device(f"d-{secrets.token_hex(6)}", login.user, body, key)
        return self._begin("register", device) | {"deviceId": device.id}

    def _finish_registration(self, request):
        device = self._finish("register", request)
        self.devices[device.id] = device
        return {"success": True, "deviceId": device.id, "device": _describe(device)}

    def _begin_login(self, request):
        if not (devices := self._known(request.json["deviceFingerprint"])):
            raise Refusal(404, "Device not registered")
        return self._begin("login", devices[0])

    def _finish_login(self, request):
        device = self._finish("login", request)
        return {
            "success": True,
            "tokens": self._issue(Login(device.user, device, request.json["rememberMe"])),
        }

    def _own_devices(self, request):
        user = self._caller(request).user
        return {id: device for id, device in self.devices.items() if device.user == user}

    def _own_device(self, request, id):
        if id not in self._own_devices(request):
            raise Refusal(404, "Device not registered")
        return self.devices[id]

    def _list_devices(self, request):
        return {"devices": [_describe(device) for device in self._own_devices(request).values()]}

    def _delete_device(self, request, id):
        device = self.devices.pop(self._own_device(request, id).id)
        self._revoke(lambda login: login.device is device)
        return {"success": True}

    def _set_push_address(self, request):
        self._own_device(request, request.json["deviceId"]).push_address = request.json["fcmToken"]
        return {"success": True}

    def _initiate(self, request):
        user, body = self._caller(request).user, json.loads(request.body)
        if len(body["actionType"]) > 100 or not isinstance(body["actionPayload"], dict):
            raise Refusal(400, "Invalid action")
        asked = self.ask(user, body["actionType"], body["actionPayload"])
        return {
            "confirmationId": asked.id,
            "challenge": asked.challenge,
            "expiresAt": asked.shown["expiresAt"],
        }

    def _pending(self, request):
        if not self.lists:
            raise Refusal(404, "No such route")
        user = self._caller(request, signed=True).user
        own = [found for found in self.confirmations.values() if found.user == user]
        return {"confirmations": [found.shown for found in own if found.status == "pending"]}

    def _find(self, login, id):
        if id not in self.confirmations or self.confirmations[id].user != login.user:
            raise Refusal(404, "No such confirmation")
        return self.confirmations[id]

    def _open(self, request, id):
        confirmation = self._find(self._caller(request, signed=True), id)
        if confirmation.status != "pending":
            raise Refusal(409, "Already settled")
        return confirmation

    def _approve(self, request, id):
        confirmation = self._open(request, id)
        self._verify(self._own_device(request, request.json["deviceId"]), confirmation.challenge, request)
        confirmation.shown["status"] = "approved"
        return {"success": True, "confirmationId": id, "status": "approved"}

    def _reject(self, request, id):
        confirmation = self._open(request, id)
        confirmation.shown["status"], confirmation.reason = "rejected", request.json.get("reason")
        return {"success": True, "confirmationId": id, "status": "rejected"}


def _describe(device):
    names = ("deviceName", "deviceType")
    return {"id": device.id, "isActive": True, **{name: device.registration[name] for name in names}}


def _time(from_now):
    return datetime.fromtimestamp(time.time() + from_now, UTC).isoformat(timespec="milliseconds")


def _base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")

"""Clients for the challenge dialect, the device protocol and the push stream, written from the docs alone."""

import base64
import http.client
import json
import uuid
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.backend_client import PASSWORD, b64u, call, sha256

FORMS = {
    "utf8": str.encode,
    "utf8-sha256": lambda challenge: sha256(challenge.encode()),
    "base64": base64.b64decode,
}


def bearer(token):
    return {"Authorization": "Bearer " + token}


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def sign(key, message):
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def point(key):
    return base64.b64encode(
        key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    ).decode()


def own_address(backend):
    return f"{backend.url}/push/up{uuid.uuid4().hex}?up=1"


class Person:
    """One person's key in the challenge dialect. `tokens` are those of the latest sign-in."""

    def __init__(self, backend, user, form="utf8"):
        self.backend, self.user, self.form = backend, user, form
        self.key = new_key()
        self.fingerprint = uuid.uuid4().hex
        self.tokens = self.post("/login", email=user, password=PASSWORD).data

    @classmethod
    def ready(cls, backend, user, form="utf8"):
        """Registered, and signed in by key."""
        person = cls(backend, user, form)
        person.register()
        person.sign_in()
        return person

    def post(self, path, **body):
        """Without a token."""
        return call(self.backend, "POST", "/auth" + path, body)

    def call(self, method, path, body=None):
        return call(self.backend, method, "/auth" + path, body, bearer(self.tokens["accessToken"]))

    def works(self):
        return {200: True, 401: False}[self.call("GET", "/devices").status]

    def signature(self, challenge, key=None, form=None):
        return base64.b64encode(sign(key or self.key, FORMS[form or self.form](challenge))).decode()

    def answer(self, ceremony, **how):
        return {
            "sessionId": ceremony["sessionId"],
            "signedChallenge": self.signature(ceremony["challenge"], **how),
        }

    def start_registration(self, **changes):
        pem = self.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        body = {"deviceName": "till", "deviceType": "mobile", "deviceFingerprint": self.fingerprint}
        body |= {"publicKey": pem, "keyAlgorithm": "ES256"}
        return self.call("POST", "/devices/register/challenge", body | changes)

    def finish_registration(self, ceremony, **how):
        return self.post("/devices/register/verify", **self.answer(ceremony, **how))

    def register(self):
        self.id = self.finish_registration(self.start_registration().data).data["deviceId"]

    def start_login(self):
        return self.post("/mobile/challenge", deviceFingerprint=self.fingerprint)

    def finish_login(self, ceremony, remember=True, **how):
        return self.post("/mobile/biometric", rememberMe=remember, **self.answer(ceremony, **how))

    def sign_in(self, remember=True):
        self.tokens = self.finish_login(self.start_login().data, remember).data["tokens"]

    def set_push(self, address):
        return self.call("PUT", "/devices/fcm-token", {"deviceId": self.id, "fcmToken": address})

    def initiate(self, payload=None, kind="transfer"):
        body = {"actionType": kind, "actionPayload": {"amount": "12.50"} if payload is None else payload}
        return self.call("POST", "/confirmation/initiate", body)

    def status(self, confirmation):
        return self.call("GET", f"/confirmation/{confirmation['confirmationId']}/status")

    def pending(self):
        return self.call("GET", "/confirmation/pending").data["confirmations"]

    def approve(self, confirmation, device=None, **how):
        body = {
            "deviceId": device or self.id,
            "signedChallenge": self.signature(confirmation["challenge"], **how),
        }
        return self.call("POST", f"/confirmation/{confirmation['confirmationId']}/verify", body)

    def reject(self, confirmation, body=None):
        return self.call("POST", f"/confirmation/{confirmation['confirmationId']}/reject", body)


class Terminal:
    """A device with its device key. `base` is what its dialect adds to the backend's URL."""

    def __init__(self, backend, base=""):
        self.backend, self.base = backend, base + "/device/v1"
        self.id = uuid.uuid4().hex
        self.key = new_key()

    def call(self, method, path, body=None):
        return call(self.backend, method, self.base + path, body, bearer(self.token))

    def nonce(self):
        return call(self.backend, "POST", self.base + "/nonce").data["nonce"]

    def proof(self, label="device-session", more=(), nonce=None, audience="127.0.0.1", key=None):
        nonce = nonce or self.nonce()
        texts = [text.encode() for text in ["thumblatch/v1/" + label, audience, self.id, nonce, *more]]
        message = b"".join(len(text).to_bytes(4, "big") + text for text in texts)
        return {
            "deviceId": self.id,
            "audience": audience,
            "nonce": nonce,
            "signature": b64u(sign(key or self.key, message)),
        }

    def registration(self, owner, **how):
        """`owner` is anything with `tokens`."""
        proof = self.proof("device-register", [sha256(owner.tokens["accessToken"].encode()).hex()], **how)
        return {"proof": proof, "publicKey": point(self.key), "name": "till 1"}

    def try_register(self, owner, body=None):
        headers = bearer(owner.tokens["accessToken"])
        return call(self.backend, "POST", self.base + "/register", body or self.registration(owner), headers)

    def register(self, *owners):
        for owner in owners:
            self.token = self.try_register(owner).data["deviceToken"]
        return self

    def session(self, proof=None):
        return call(self.backend, "POST", self.base + "/session", proof or self.proof())

    def set_push(self, address):
        return self.call("PUT", "/push", {"address": address})

    def orders(self):
        return self.call("GET", "/orders").data["orders"]

    def settle(self, key):
        return self.call("POST", f"/payments/{key}/settle", {})

    def acknowledge(self, order, **more):
        return self.call("POST", "/orders/acknowledge", {"through": order["id"]} | more)


def request(address, method, body=None, suffix="", headers=None):
    """The unread reply from a push address, with `suffix` after its topic."""
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.hostname, url.port)
    connection.request(method, url.path + suffix, body, {"Connection": "close"} | (headers or {}))
    return connection.getresponse()


def publish(address, body):
    with request(address, "POST", body) as reply:
        assert reply.status == 200, reply.read()
        return json.load(reply)


def poll(address, since=""):
    with request(address, "GET", suffix=f"/json?poll=1&since={since}") as reply:
        assert reply.status == 200, reply.read()
        return [json.loads(line) for line in reply]


class Stream:
    """A subscription that has seen its `open` event."""

    def __init__(self, address, since="", headers=None):
        self.reply = request(address, "GET", suffix=f"/json?since={since}", headers=headers)
        assert self.reply.status == 200, self.reply.read()
        self.opened = self.line()
        assert self.opened["event"] == "open"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reply.close()

    def line(self):
        """None at the end of the stream."""
        return json.loads(self.reply.readline() or "null")

    def message(self):
        while (line := self.line())["event"] != "message":
            pass
        return line["message"]

    def push(self):
        return json.loads(self.message())

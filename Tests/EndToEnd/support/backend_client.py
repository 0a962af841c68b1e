"""A client and authenticator for the webauthn dialect that shares no code with the agent or the backend."""

import base64
import hashlib
import http.client
import json
import os
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import psycopg
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers import encode_cbor

from support.checked import Checked

PASSWORD = "correct horse"


def b64u(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def sha256(data):
    return hashlib.sha256(data).digest()


class Answer(Checked):
    """The backend's reply to `request`. If it is a refusal, the test must read its `status` or `body`."""

    def __init__(self, request, status, headers, body):
        super().__init__()
        self.request, self._status, self.headers, self._body = request, status, headers, body

    def __repr__(self):
        return f"{self.request}: {self._status} {self._body}"

    @property
    def failed(self):
        return self._status >= 400

    @property
    def status(self):
        self.examined = True
        return self._status

    @property
    def body(self):
        self.examined = True
        return self._body

    @property
    def data(self):
        assert (self.status, self.body["success"]) == (200, True), self.body
        return self.body["data"]

    @property
    def refusal(self):
        assert (self.body["success"], self.body["statusCode"]) == (False, self.status), self.body
        return self.status, self.body["code"]

    @property
    def message(self):
        return self.body["message"]


def call(backend, method, path, body=None, headers=None):
    """One request on its own connection. A dict is sent as JSON, and anything else as it is."""
    with closing(http.client.HTTPConnection("127.0.0.1", backend.port)) as connection:
        sent = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, "/api/v1" + path, sent, headers or {})
        reply = connection.getresponse()
        content = json.loads(reply.read(), parse_float=Decimal)
        return Answer(f"{method} {path}", reply.status, reply.headers, content)


def login(backend, user, password=PASSWORD):
    return call(backend, "POST", "/mobile/auth/login", {"email": user, "password": password})


def connect(backend):
    is_file = isinstance(backend.database, Path)
    return closing((sqlite3 if is_file else psycopg).connect(backend.database))


def sql(backend, statement):
    with connect(backend) as database, database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else []


def stored(backend):
    """All the bytes that the server keeps, with its log."""
    kept = b"".join(path.read_bytes() for path in backend.log.parent.glob("backend.*"))
    if not isinstance(backend.database, Path):
        for (table,) in sql(backend, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            kept += repr(sql(backend, f"SELECT * FROM {table}")).encode()
    return kept


def age(backend, table, seconds, column="expires"):
    """Makes a table's rows older, in place of waiting."""
    sql(backend, f"UPDATE {table} SET {column} = {column} - {seconds * 1000}")


def envelope(**changes):
    return {
        "v": 1,
        "id": str(uuid.uuid4()),
        "reference": "order-1",
        "action": "topup",
        "amount": "500.00",
        "currency": "NGN",
        "payee": "08012345678",
        "fields": {"productCode": "AIRTIME"},
        "screened": True,
        "device": "till-1",
        "operator": "ana",
        "approver": "ana",
        "method": "finger",
        "counter": "4294967297",
        "time": "2026-12-25T10:00:00Z",
        "clockTrusted": True,
        "previous": "",
    } | changes


class Authenticator:
    """A WebAuthn key at https://localhost. A subclass that can fetch a challenge need not be given one."""

    def __init__(self):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.id = os.urandom(32)
        self.counter = 0

    def _parts(self, kind, challenge, flags, rp_id, members):
        client = {"type": kind, "challenge": challenge, "origin": "https://localhost", "crossOrigin": False}
        data = sha256(rp_id.encode()) + bytes([flags]) + self.counter.to_bytes(4, "big")
        return json.dumps(client | members).encode(), data

    def _sign(self, data, client):
        return self.key.sign(data + sha256(client), ec.ECDSA(hashes.SHA256()))

    def _credential(self, **response):
        encoded = {name: b64u(value) for name, value in response.items()}
        return {"id": b64u(self.id), "rawId": b64u(self.id), "type": "public-key", "response": encoded}

    def registration(self, challenge=None, flags=0x45, rp_id="localhost", fmt="none", **members):
        challenge = challenge or self.challenge("register")
        client, data = self._parts("webauthn.create", challenge, flags, rp_id, members)
        point = self.key.public_key().public_numbers()
        cose = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32, "big"), -3: point.y.to_bytes(32, "big")}
        data += bytes(16) + len(self.id).to_bytes(2, "big") + self.id + encode_cbor(cose)
        statement = {} if fmt == "none" else {"alg": -7, "sig": self._sign(data, client)}
        attestation = encode_cbor({"fmt": fmt, "attStmt": statement, "authData": data})
        return self._credential(clientDataJSON=client, attestationObject=attestation) | {"deviceName": "till"}

    def assertion(self, signed, challenge=None, flags=0x05, rp_id="localhost", **members):
        self.counter += 1
        members |= {"thumblatch": signed} if signed else {}
        client, data = self._parts("webauthn.get", challenge or self.challenge("auth"), flags, rp_id, members)
        return self._credential(
            clientDataJSON=client, authenticatorData=data, signature=self._sign(data, client)
        )


class Device(Authenticator):
    """A new account, signed in on a device that has a key."""

    def __init__(self, backend, user, currency="NGN", balance="1000.00"):
        super().__init__()
        self.backend = backend
        backend.add_account(user, PASSWORD, currency, balance)
        self.tokens = login(backend, user).data

    def call(self, method, path, body=None, headers=None):
        bearer = {"Authorization": "Bearer " + self.tokens["accessToken"]}
        return call(self.backend, method, path, body, bearer | (headers or {}))

    def challenge(self, ceremony):
        return self.call("GET", f"/biometric/{ceremony}/options").data["challenge"]

    def register(self, body=None):
        return self.call("POST", "/biometric/register/verify", body or self.registration())

    def verify(self, assertion):
        return self.call("POST", "/biometric/auth/verify", assertion)

    def approve(self, signed):
        return self.verify(self.assertion(signed)).data["verificationToken"]

    def top_up(self, signed, token, key=None, amount=None, **changes):
        """`amount` is the JSON number's text. A member that is changed to None is left out."""
        members = {"recipientPhone": signed["payee"], "verificationToken": token} | signed["fields"] | changes
        rest = json.dumps({name: value for name, value in members.items() if value is not None})
        body = f'{{"amount": {amount or signed["amount"]}, {rest[1:]}'
        return self.call("POST", "/user/topup", body, {"Idempotency-Key": key or signed["id"]})

    def pay(self, signed):
        return self.top_up(signed, self.approve(signed))

"""The load benchmark's simulated devices. They speak the real protocols, as cheaply as Python can."""

import asyncio
import base64
import hashlib
import json
import os
import time
from collections import deque
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from lib.load_servers import RP_ID, Replica

OPENING_BALANCE: int = 10**12
PAYEE: str = "08012345678"
ECDSA: ec.ECDSA = ec.ECDSA(hashes.SHA256())


def b64u(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


class Link:
    """A kept connection, such as a reverse proxy holds. It turns to `spare` when its replica is killed."""

    def __init__(self, replica: Replica, spare: Replica) -> None:
        self.replica: Replica = replica
        self.spare: Replica = spare
        self.ends: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.cuts: int = 0

    async def send(self, line: str, headers: str = "", body: str = "") -> tuple[bytes, asyncio.StreamReader]:
        """Returns the head of a successful reply. Any other ends the benchmark."""
        reader, writer = self.ends = self.ends or await asyncio.open_connection(
            "127.0.0.1", self.replica.port
        )
        writer.write(
            f"{line} HTTP/1.1\r\nHost: {RP_ID}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head: bytes = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{line}: {head + await reader.read(1000)!r}")
        return head, reader

    async def ask(self, line: str, token: str, body: str = "", headers: str = "") -> Any:
        """The reply's `data`, or None if the replica was killed before all of it came."""
        try:
            head, reader = await self.send(line, f"Authorization: Bearer {token}\r\n{headers}", body)
            length: int = int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0])
            return json.loads(await reader.readexactly(length)).get("data", {})
        except (OSError, asyncio.IncompleteReadError):
            self.fail_over()
            return None

    async def insist(self, line: str, token: str, body: str = "", headers: str = "") -> Any:
        while (data := await self.ask(line, token, body, headers)) is None:
            pass
        return data

    def fail_over(self) -> None:
        if not self.replica.is_killed:
            raise RuntimeError("A running replica dropped a connection.")
        self.close()
        self.replica = self.spare
        self.cuts += 1

    def close(self) -> None:
        if self.ends:
            self.ends[1].close()
        self.ends = None


class Device:
    """With an account of its own. One text serves as its id, its account's, its topic and its tokens."""

    def __init__(self) -> None:
        self.id: str = os.urandom(16).hex()
        self.key: ec.EllipticCurvePrivateKey = ec.generate_private_key(ec.SECP256R1())
        self.point: bytes = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.credential: str = b64u(self.id.encode())
        self.count: int = 0
        self.previous: str = ""
        self.offline_head: str = ""
        self.receipts: deque[tuple[str, int, str]] = deque()
        # By idempotency key: the transaction id that it was told, and the amount in minor units.
        self.paid: dict[str, tuple[str, int]] = {}
        self.is_listening: asyncio.Event = asyncio.Event()
        self.was_pushed: asyncio.Event = asyncio.Event()
        self.pushes: int = 0

    def rows(self) -> dict[str, tuple[object, ...]]:
        """What signing in and registering would leave in each table."""
        now: int = int(time.time() * 1000)
        later: int = now + 86_400_000
        token, point, credential = (
            "\\\\x" + each.hex() for each in (sha256(self.id.encode()), self.point, self.id.encode())
        )
        me: str = self.id
        return {
            "accounts (id, name, folded_name, password, currency, balance)": (
                me,
                me,
                me,
                "-",
                "NGN",
                OPENING_BALANCE,
            ),
            "devices (id, public_key, registered, last_seen)": (me, point, now, now),
            "device_tokens (hash, device, expires)": (token, me, later),
            "families (id, account, expires, remembered, device)": (me, me, later, 1, me),
            "tokens (hash, kind, family, expires)": (token, "access", me, later),
            "enrollments (id, account, credential, public_key, counter, backup_eligible, enrolled, family, "
            "device)": ((me, me, credential, point, 0, 0, now, me, me)),
        }

    def sign(self, key: str, amount: int, challenge: str, offline: str = "") -> tuple[str, str, str]:
        self.count += 1
        client: bytes = (
            f'{{"type":"webauthn.get","challenge":"{challenge}","origin":"https://{RP_ID}","crossOrigin":false,'
            f'"thumblatch":{{"v":1,"id":"{key}","reference":"order-{self.count}","action":"topup",'
            f'"amount":"{major(amount)}","currency":"NGN","payee":"{PAYEE}","fields":{{"productCode":"AIRTIME"}},'
            f'"device":"{self.id}","operator":"ana","approver":"ana","method":"finger",'
            f'"counter":"{(1 << 32) + self.count}","time":"2026-12-25T10:00:00Z","clockTrusted":true,'
            f'"previous":"{self.previous}"{offline}}}}}'
        ).encode()
        data: bytes = sha256(RP_ID.encode()) + b"\x05" + self.count.to_bytes(4, "big")
        digest: bytes = sha256(client)
        self.previous = digest.hex()
        return b64u(client), b64u(data), b64u(self.key.sign(data + digest, ECDSA))

    def queue_receipt(self, backend: str) -> None:
        key, amount = new_payment()
        texts: list[bytes] = [b"thumblatch/v1/offline", key.encode()]
        challenge: str = b64u(sha256(b"".join(len(text).to_bytes(4, "big") + text for text in texts)))
        offline: str = f',"offline":{{"backend":"{backend}","previous":"{self.offline_head}"}}'
        client, data, signature = self.sign(key, amount, challenge, offline)
        self.offline_head = self.previous
        receipt: dict[str, object] = {"format": "thumblatch-receipt", "v": 1, "credential": self.credential}
        receipt |= {"key": base64.b64encode(self.point).decode(), "client": client, "authenticator": data}
        self.receipts.append((key, amount, json.dumps(receipt | {"signature": signature})))

    async def upload(self, link: Link) -> None:
        key, amount, receipt = self.receipts.popleft()
        self.note(key, amount, await link.insist("POST /api/v1/device/v1/receipts", self.id, receipt))

    async def approve(self, link: Link) -> None:
        key, amount = new_payment()
        verified: Any = None
        while verified is None:
            options: Any = await link.insist("GET /api/v1/biometric/auth/options", self.id)
            client, data, signature = self.sign(key, amount, options["challenge"])
            verified = await link.ask(
                "POST /api/v1/biometric/auth/verify",
                self.id,
                f'{{"id":"{self.credential}","rawId":"{self.credential}","type":"public-key","response":'
                f'{{"clientDataJSON":"{client}","authenticatorData":"{data}","signature":"{signature}"}}}}',
            )
        body: str = (
            f'{{"amount":{major(amount)},"recipientPhone":"{PAYEE}","productCode":"AIRTIME",'
            f'"verificationToken":"{verified["verificationToken"]}"}}'
        )
        self.note(
            key,
            amount,
            await link.insist("POST /api/v1/user/topup", self.id, body, f"Idempotency-Key: {key}\r\n"),
        )

    def note(self, key: str, amount: int, answer: Any) -> None:
        if answer["status"] != "completed":
            raise RuntimeError(f"A payment was refused: {answer}")
        self.paid[key] = (answer["transactionId"], amount)

    async def listen(self, link: Link, gate: asyncio.Semaphore) -> None:
        """Holds its push stream until it is cancelled. `gate` bounds how many connect at once."""
        try:
            while True:
                try:
                    async with gate:
                        _, reader = await link.send(f"GET /api/v1/push/{self.id}/json")
                    self.is_listening.set()
                    while True:
                        if b'"event":"message"' in await reader.readuntil(b"}\n"):
                            self.pushes += 1
                            self.was_pushed.set()
                except (OSError, asyncio.IncompleteReadError):
                    self.is_listening.clear()
                    link.fail_over()
        finally:
            link.close()


def new_payment() -> tuple[str, int]:
    key: bytes = os.urandom(16)
    return key.hex(), 1 + int.from_bytes(key[:2], "big")


def major(amount: int) -> str:
    return f"{amount // 100}.{amount % 100:02}"

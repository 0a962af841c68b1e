"""A server of the `supabase` dialect that shares no code with thumblatch: Auth's password, refresh and logout
calls, and the function auth-biometric-setup. accounts/test_supabase.py checks it with Supabase's own
Python client.
"""

import json
import secrets
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from jwcrypto import jwk, jwt

from .peer import BasePeer, Refusal

LOGIN, REFRESH = "/auth/v1/token?grant_type=password", "/auth/v1/token?grant_type=refresh_token"
LOGOUT, SETUP = "/auth/v1/logout?scope=local", "/functions/v1/auth-biometric-setup"
API_KEY = "sb_publishable_only-for-tests"
VERSION_HEADER, VERSION = "X-Supabase-Api-Version", "2024-01-01"


@dataclass(eq=False)
class Session:
    user: str
    # Oldest first
    refresh_tokens: list = field(default_factory=list)
    alive: bool = True


class Supabase(BasePeer):
    """`setups` holds each user's last report to the function."""

    def __init__(self, **options):
        self.settings = {"api_key": API_KEY}
        self.passwords, self.ids, self.setups, self.sessions = {}, {}, {}, []
        self.expires_in = 3600
        self._access = {}
        self._key = jwk.JWK.generate(kty="oct", size=256)
        super().__init__(**options)

    def add_account(self, user, password):
        self.passwords[user], self.ids[user] = password, str(uuid.uuid4())

    def expire_access_tokens(self):
        with self._lock:
            self._access.clear()

    def answer(self, request):
        reply = super().answer(request)
        if reply and request.headers.get(VERSION_HEADER) == VERSION:
            return reply[0], {VERSION_HEADER: VERSION} | reply[1], reply[2]
        return reply

    def _failure(self, status, message):
        return {"code": status, "error_code": "unexpected_failure", "msg": message}

    def _process(self, request):
        if request.headers.get("apikey") != API_KEY:
            return 401, {"message": "Invalid API key", "hint": "Check the project's key."}
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        route = {
            ("POST", "/auth/v1/token", "password"): self._login,
            ("POST", "/auth/v1/token", "refresh_token"): self._rotate,
            ("POST", "/auth/v1/logout", None): lambda _: self._logout(request, query.get("scope", "global")),
            ("GET", "/auth/v1/user", None): lambda _: (200, self._user(self._caller(request).user)),
            ("POST", SETUP, None): self._report,
            ("GET", SETUP, None): self._read_back,
        }.get((request.method, address.path, query.get("grant_type")))
        if route is None:
            return 404, b"404 page not found"
        try:
            with self._lock:
                return route(request)
        except Refusal as refusal:
            code, message = str(refusal), str(refusal).replace("_", " ").capitalize()
            if address.path == SETUP:
                return 401, {"code": 401, "message": "Invalid JWT"}
            if request.headers.get(VERSION_HEADER) == VERSION:
                return refusal.status, {"code": code, "message": message}
            return refusal.status, {"code": refusal.status, "error_code": code, "msg": message}

    def _user(self, user):
        return {
            "id": self.ids[user],
            "aud": "authenticated",
            "email": user if "@" in user else "",
            "phone": "" if "@" in user else user.removeprefix("+"),
            "app_metadata": {},
            "user_metadata": {},
            "created_at": "2026-01-01T00:00:00Z",
        }

    def _caller(self, request):
        session = self._access.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not session:
            raise Refusal(403, "bad_jwt")
        if not session.alive:
            raise Refusal(403, "session_not_found")
        return session

    def _issue(self, session, rotate=True):
        if rotate:
            session.refresh_tokens.append(secrets.token_hex(6))
        now = int(time.time())
        claims = {"sub": self.ids[session.user], "iat": now, "exp": now + self.expires_in}
        signed = jwt.JWT(header={"alg": "HS256", "typ": "JWT"}, claims=claims | {"jti": secrets.token_hex(8)})
        signed.make_signed_token(self._key)
        access = signed.serialize()
        self._access[access] = session
        return 200, {
            "access_token": access,
            "token_type": "bearer",
            "expires_in": self.expires_in,
            "expires_at": claims["exp"],
            "refresh_token": session.refresh_tokens[-1],
            "user": self._user(session.user),
        }

    def _login(self, request):
        body = request.json
        if bool(body.get("email")) == bool(body.get("phone")):
            raise Refusal(400, "validation_failed")
        user = (body.get("email") or body["phone"]).lower()
        if self.passwords.get(user) != body["password"] or bool(body.get("email")) != ("@" in user):
            raise Refusal(400, "invalid_credentials")
        self.sessions.append(Session(user))
        return self._issue(self.sessions[-1])

    def _rotate(self, request):
        """The token before the current one gives the current one again. An older one ends the session."""
        token = request.json["refresh_token"]
        session = next((one for one in self.sessions if one.alive and token in one.refresh_tokens), None)
        if not session:
            raise Refusal(400, "refresh_token_not_found")
        if token not in session.refresh_tokens[-2:]:
            session.alive = False
            raise Refusal(400, "refresh_token_already_used")
        return self._issue(session, rotate=token == session.refresh_tokens[-1])

    def _logout(self, request, scope):
        caller = self._caller(request)
        for session in self.sessions:
            if session is caller or (scope == "global" and session.user == caller.user):
                session.alive = False
        return 204, b""

    def _report(self, request):
        user, body = self._caller(request).user, json.loads(request.body)
        if not isinstance(body.get("enabled"), bool) or not body.get("device_id"):
            return 400, {"error": "enabled and device_id are required"}
        self.setups[user] = body | {"at": int(time.time() * 1000)}
        return 200, self._record(user) | {"updated_at": self.setups[user]["at"]}

    def _read_back(self, request):
        user = self._caller(request).user
        setup = self.setups.get(user, {})
        enabled_at = setup["at"] if setup.get("enabled") else None
        return 200, self._record(user) | {"device_id": setup.get("device_id"), "enabled_at": enabled_at}

    def _record(self, user):
        setup = self.setups.get(user, {})
        return {
            "user_id": self.ids[user],
            "biometric_enabled": setup.get("enabled", False),
            "biometric_type": setup.get("biometric_type"),
        }

"""A server of the `webauthn` dialect that shares no code with thumblatch. py_webauthn and python-fido2
both check its signatures. Like a stock server, it ignores the envelope in the client data. It also
demands the members without which Yubico's library and fido2-net-lib refuse a credential.

Paths are written without `/api/v1`.
"""

import json
import secrets
from dataclasses import dataclass, field
from decimal import Decimal
from http.cookies import SimpleCookie
from urllib.parse import unquote

import webauthn
from fido2.server import Fido2Server, reject_cross_origin
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url, structs
from webauthn.helpers.exceptions import WebAuthnException

from .peer import BasePeer, Refusal, covers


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

    def fido2(self):
        """python-fido2's server, and its state after this ceremony's challenge."""
        expected = self.arguments
        server = Fido2Server(
            {"id": expected["expected_rp_id"], "name": "Peer"}, verify_top_origin=reject_cross_origin
        )
        challenge = bytes_to_base64url(expected["expected_challenge"])
        return server, {"challenge": challenge, "user_verification": "required"}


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
    # Enrollment id -> (python-fido2's credential, device name)
    enrollments: dict = field(default_factory=dict)
    pin: str | None = None
    # "register" or "auth" -> the newest challenge
    challenges: dict = field(default_factory=dict)


class Peer(BasePeer):
    base_path = "/api/v1"
    rp_id = "localhost"
    origin = "https://localhost"

    def __init__(self, *, idempotent=False, tls=False, cookies=False):
        self.cookies = cookies
        self.idempotent = idempotent
        self.attestation = "none"
        self.expires_in = 900
        self.accounts = {}
        self.registrations, self.assertions, self.topups = [], [], []
        self._access, self._refresh, self._spent, self._verifications = {}, {}, {}, {}
        super().__init__(tls=tls)

    def add_account(self, user, password, balance="10000.00"):
        self.accounts[user] = Account(user, password, Decimal(balance))
        return self.accounts[user]

    def expire_access_tokens(self):
        with self._lock:
            self._access.clear()

    def revoke_refresh_tokens(self):
        with self._lock:
            self._refresh.clear()

    def answer(self, request):
        """With `cookies`, the tokens travel in them and nowhere else."""
        reply = super().answer(request)
        if not (self.cookies and reply and b"accessToken" in reply[2]):
            return reply
        tokens = json.loads(reply[2])["data"]
        cookies = {
            "Set-Cookie": f"accessToken={tokens['accessToken']}; Max-Age={self.expires_in}; Path=/; HttpOnly",
            "set-cookie": f"refreshToken={tokens['refreshToken']}; Path=/; HttpOnly",
        }
        return reply[0], cookies, json.dumps(_wrap(200, "OK")).encode()

    def _failure(self, status, message):
        return _wrap(status, message)

    def _process(self, request):
        sessions = "/auth" if self.cookies else "/mobile/auth"
        routes = {
            ("POST", f"{sessions}/login"): self._login,
            ("POST", f"{sessions}/refresh"): self._rotate,
            ("GET", "/biometric/enrollments"): self._enrollments,
            ("POST", "/auth/logout"): self._logout,
            ("GET", "/biometric/register/options"): self._registration_options,
            ("POST", "/biometric/register/verify"): self._register,
            ("GET", "/biometric/auth/options"): self._assertion_options,
            ("POST", "/biometric/auth/verify"): self._verify,
            ("POST", "/user/topup"): self._top_up,
        }
        route = routes.get((request.method, request.path))
        if self.idempotent and request.method == "GET" and covers("/user/topup/", request.path):
            route = self._look_up
        if request.method == "DELETE" and covers("/biometric/enrollments/", request.path):
            route = self._unenroll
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
        if self.cookies:
            scheme, token = "Bearer", _cookie(request, "accessToken")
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
        token = self._refresh_token(request)
        if token not in self._refresh:
            self._revoke(self._spent.get(token))
            raise Refusal(401, "Invalid refresh token")
        self._spent[token] = self._refresh.pop(token)
        return self._issue(*self._spent[token])

    def _logout(self, request):
        self._revoke(self._refresh.get(self._refresh_token(request)))

    def _refresh_token(self, request):
        return _cookie(request, "refreshToken") if self.cookies else request.json["refreshToken"]

    def _enrollments(self, request):
        listed = self._caller(request).enrollments.items()
        return [{"id": id, "device_name": name, "is_active": True} for id, (_, name) in listed]

    def _unenroll(self, request):
        account = self._caller(request)
        credential, _ = account.enrollments.pop(unquote(request.path.rpartition("/")[2]))
        account.keys.pop(credential.credential_id, None)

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
        if request.json["clientExtensionResults"] != {}:
            raise Refusal(400, "No extension was asked for")
        if ceremony == "register" and not request.json["response"]["transports"]:
            raise Refusal(400, "No transports")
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
        ceremony, id = Ceremony(account.user, arguments, result), f"e/{secrets.token_hex(8)}"
        server, state = ceremony.fido2()
        credential = server.register_complete(state, request.json).credential_data
        account.keys[result.credential_id] = result.credential_public_key, result.sign_count
        account.enrollments[id] = credential, request.json["deviceName"]
        self.registrations.append(ceremony)
        return {
            "enrollmentId": id,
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
        ceremony = Ceremony(account.user, arguments, result)
        server, state = ceremony.fido2()
        server.authenticate_complete(
            state, [known for known, _ in account.enrollments.values()], request.json
        )
        account.keys[credential_id] = key, result.new_sign_count
        self.assertions.append(ceremony)
        token = f"verification-{secrets.token_urlsafe(24)}"
        self._verifications[token] = account
        return {"verified": True, "verificationToken": token}

    def _earlier(self, account, key):
        return next((done for done in self.topups if (done.user, done.key) == (account.user, key)), None)

    def _top_up(self, request):
        account, body, key = self._caller(request), request.json, request.headers.get("Idempotency-Key")
        token, pin = body.pop("verificationToken", None), body.pop("pin", None)
        if self.idempotent and key and (earlier := self._earlier(account, key)):
            if earlier.body != body:
                raise Refusal(422, "The key belongs to another payment")
            return earlier.receipt
        if pin is not None and (token or pin != account.pin):
            raise Refusal(401, "Invalid PIN")
        if pin is None and self._verifications.pop(token, None) is not account:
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


def _cookie(request, name):
    cookie = SimpleCookie(request.headers.get("Cookie", "")).get(name)
    return cookie and cookie.value


def _wrap(status, message, data=None):
    return {"success": status < 400, "message": message, "statusCode": status, "data": data}

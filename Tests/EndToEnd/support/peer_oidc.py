"""A small OpenID provider for what the real ones cannot be made to do: DPoP nonces, a resource that checks
proofs in full, wrong ID tokens, and faults. It shares no code with thumblatch; jwcrypto checks signatures.
"""

import base64
import hashlib
import json
import secrets
import time
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import parse_qsl, urlencode, urlsplit

from jwcrypto import jwk, jws, jwt

from .peer import BasePeer, Refusal

DISCOVERY = "/.well-known/openid-configuration"
DEVICE, TOKEN, REVOKE, USERINFO, RESOURCE = "/device", "/token", "/revoke", "/userinfo", "/orders"
CLIENT = "till & co"


def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def form(request):
    return dict(parse_qsl(request.body.decode(), strict_parsing=True))


def present(members):
    return {name: value for name, value in members.items() if value is not None}


@dataclass(eq=False)
class Login:
    user: str
    # The thumbprint of the DPoP key
    key: str | None
    alive: bool = True


class Provider(BasePeer):
    """`discovery`, `device`, `issued`, `claims` and `userinfo` change members of replies; None removes one.

    `nonces` holds the DPoP nonce that is demanded at a path, and `clock` how far its clock is ahead.
    With `renewed`, a refresh brings an ID token, whose claims it changes.
    """

    base_path = "/realm"

    def __init__(self, *, dpop=False, **options):
        self.dpop, self.clock, self.nonces = dpop, 0, {}
        self.discovery, self.device, self.issued, self.claims, self.userinfo = {}, {}, {}, {}, {}
        self.logins, self.settings, self.renewed = [], {"client_id": CLIENT}, None
        self._devices, self._codes, self._access, self.refresh_tokens, self._spent = {}, {}, {}, {}, {}
        self._proofs = set()
        self._key = jwk.JWK.generate(kty="EC", crv="P-256")
        super().__init__(**options)

    def approve(self, event, user):
        self._devices[event["user_code"]]["user"] = user

    def redirect(self, event, user):
        """Where the sign-in page sends the browser."""
        page, _, query = event["url"].partition("?")
        asked = dict(parse_qsl(query, strict_parsing=True))
        assert page == self.url + "/authorize"
        assert (asked["client_id"], asked["response_type"]) == (CLIENT, "code")
        assert asked["code_challenge_method"] == "S256"
        code = f"code+/ &={secrets.token_hex(8)}"
        self._codes[code] = asked | {"user": user}
        joint = "&" if "?" in asked["redirect_uri"] else "?"
        return (
            asked["redirect_uri"]
            + joint
            + urlencode({"code": code, "state": asked["state"], "iss": self.url})
        )

    def refreshes(self):
        return [request for request in self.requests_to(TOKEN) if "refresh_token" in form(request)]

    def answer(self, request):
        reply = super().answer(request)
        if reply is None:
            return None
        status, headers, body = reply
        extra = {"Date": formatdate(self._now(), usegmt=True)} if self.clock else {}
        if nonce := self.nonces.get(urlsplit(request.path).path):
            extra["DPoP-Nonce"] = nonce
        if status == 401 and b"use_dpop_nonce" in body:
            extra["WWW-Authenticate"], body = 'DPoP error="use_dpop_nonce"', b""
        return status, extra | headers, body

    def _now(self):
        return int(time.time()) + self.clock

    def _failure(self, status, message):
        return {"error": "server_error", "error_description": message}

    def _process(self, request):
        route = {
            ("GET", DISCOVERY): self._describe,
            ("POST", DEVICE): self._start_device,
            ("POST", TOKEN): self._token,
            ("POST", REVOKE): self._revoke,
            ("GET", USERINFO): self._identify,
            ("PUT", RESOURCE): self._identify,
        }.get((request.method, urlsplit(request.path).path))
        try:
            if route is None:
                raise Refusal(404, "not_found")
            if request.method == "POST":
                if request.headers.get_content_type() != "application/x-www-form-urlencoded":
                    raise Refusal(415, "invalid_request")
                if form(request)["client_id"] != CLIENT:
                    raise Refusal(401, "invalid_client")
            with self._lock:
                return 200, route(request)
        except Refusal as refusal:
            return refusal.status, {"error": str(refusal)}

    def _describe(self, _):
        paths = {"authorization": "/authorize", "device_authorization": DEVICE, "token": TOKEN}
        paths |= {"revocation": REVOKE, "userinfo": USERINFO}
        document = {f"{name}_endpoint": self.url + path for name, path in paths.items()}
        document["dpop_signing_alg_values_supported"] = ["ES256"] if self.dpop else None
        return present(document | {"issuer": self.url} | self.discovery)

    def _start_device(self, request):
        code = secrets.token_hex(4).upper()
        self._devices[code] = form(request) | {"device_code": secrets.token_urlsafe(), "user": None}
        reply = {
            "device_code": self._devices[code]["device_code"],
            "user_code": code,
            "verification_uri": self.url + "/activate",
            "verification_uri_complete": f"{self.url}/activate?code={code}",
            "expires_in": 600,
            "interval": 1,
        }
        return present(reply | self.device)

    def _prover(self, request, status, access=None):
        """The thumbprint of the key of a request's proof, after every check of RFC 9449, section 4.3."""
        if not self.dpop or "DPoP" not in request.headers:
            return None
        proof = jws.JWS()
        proof.deserialize(request.headers["DPoP"])
        key = jwk.JWK(**proof.jose_header["jwk"])
        try:
            proof.verify(key, alg="ES256")
        except jws.InvalidJWSSignature:
            raise Refusal(status, "invalid_dpop_proof") from None
        claims, path = json.loads(proof.payload), urlsplit(request.path).path
        if (
            proof.jose_header["typ"] != "dpop+jwt"
            or key.has_private
            or (claims["htm"], claims["htu"]) != (request.method, self.url + path)
            or claims.get("ath") != (access and digest(access))
            or abs(claims["iat"] - self._now()) > 300
            or claims["jti"] in self._proofs
        ):
            raise Refusal(status, "invalid_dpop_proof")
        self._proofs.add(claims["jti"])
        if path in self.nonces and claims.get("nonce") != self.nonces[path]:
            raise Refusal(status, "use_dpop_nonce")
        return key.thumbprint()

    def _token(self, request):
        asked, key = form(request), self._prover(request, 400)
        if asked["grant_type"] == "refresh_token":
            return self._rotate(asked["refresh_token"], key)
        if asked["grant_type"] == "authorization_code":
            grant = self._codes.pop(asked["code"], None)
            expected = grant and (grant["code_challenge"], grant["redirect_uri"])
            if expected != (digest(asked["code_verifier"]), asked["redirect_uri"]):
                raise Refusal(400, "invalid_grant")
            if self.dpop and grant.get("dpop_jkt") != key:
                raise Refusal(400, "invalid_dpop_proof")
        else:
            assert asked["grant_type"] == "urn:ietf:params:oauth:grant-type:device_code"
            [grant] = [one for one in self._devices.values() if one["device_code"] == asked["device_code"]]
            if not grant["user"]:
                raise Refusal(400, "authorization_pending")
        return self._sign_in(grant, asked, key)

    def _sign_in(self, grant, asked, key):
        """`grant` has the members of the first request, and `asked` those of the request for tokens."""
        self.logins.append(Login(grant["user"], key))
        identity = self._id_token(grant["user"], {"nonce": grant.get("nonce")} | self.claims)
        return self._issue(self.logins[-1], id_token=identity)

    def _id_token(self, user, changes):
        claims = {"iss": self.url, "aud": CLIENT, "iat": self._now(), "exp": self._now() + 600}
        identity = jwt.JWT(header={"alg": "ES256"}, claims=present(claims | self._about(user) | changes))
        identity.make_signed_token(self._key)
        return identity.serialize()

    def _rotate(self, token, key):
        """A refresh token works once, and using it again ends its whole login."""
        if token in self._spent:
            self._spent[token].alive = False
        login = self.refresh_tokens.get(token)
        if not login or not login.alive:
            raise Refusal(400, "invalid_grant")
        if login.key != key:
            raise Refusal(400, "invalid_dpop_proof")
        if "refresh_token" not in self.issued:
            self._spent[token] = self.refresh_tokens.pop(token)
        return self._issue(login, id_token=self.renewed and self._id_token(login.user, self.renewed))

    def _issue(self, login, **more):
        access, refresh = (f"{kind}+/{secrets.token_urlsafe(24)}=" for kind in ("access", "refresh"))
        self._access[access] = self.refresh_tokens[refresh] = login
        reply = {"access_token": access, "refresh_token": refresh, "expires_in": 900}
        return present(reply | {"token_type": "DPoP" if login.key else "bearer"} | more | self.issued)

    def _revoke(self, request):
        asked = form(request)
        tokens = {"access_token": self._access, "refresh_token": self.refresh_tokens}[
            asked["token_type_hint"]
        ]
        if login := tokens.get(asked["token"]):
            login.alive = False
        return b""

    def _identify(self, request):
        scheme, _, access = request.headers.get("Authorization", "").partition(" ")
        login = self._access.get(access)
        if not login or not login.alive or scheme != ("DPoP" if login.key else "Bearer"):
            raise Refusal(401, "invalid_token")
        if login.key and self._prover(request, 401, access) != login.key:
            raise Refusal(401, "invalid_dpop_proof")
        return present(self._about(login.user) | self.userinfo)

    def _about(self, user):
        return {"sub": digest(user)[:12], "email": user}

"""The tests' OpenID provider with the habits of well-known ones, as their documentation or source gives them.
None of them is the real server.
"""

from urllib.parse import parse_qsl, urlsplit

from .peer import Refusal
from .peer_oidc import TOKEN, Provider, digest, form

SCOPES = ["openid", "profile", "email", "offline_access"]


class Keycloak(Provider):
    """A client that requires PKCE, in a realm whose policy enforces DPoP."""

    def __init__(self):
        super().__init__(dpop=True)
        self.settings["dpop"] = "auto"
        self.discovery = {"scopes_supported": SCOPES, "prompt_values_supported": ["none", "login", "consent"]}

    def _start_device(self, request):
        if form(request).get("code_challenge_method") != "S256":
            raise Refusal(400, "invalid_request")
        return super()._start_device(request)

    def _sign_in(self, grant, asked, key):
        if digest(asked.get("code_verifier", "")) != grant["code_challenge"]:
            raise Refusal(400, "invalid_grant")
        return super()._sign_in(grant, asked, key)

    def _revoke(self, request):
        login = self.refresh_tokens.get(form(request)["token"])
        if login and self._prover(request, 400) != login.key:
            raise Refusal(400, "invalid_dpop_proof")
        return super()._revoke(request)


class Google(Provider):
    def __init__(self, **options):
        super().__init__(**options)
        self.settings["client_secret"] = "GOCSPX-only+for/tests"
        self.discovery = {"scopes_supported": ["openid", "email", "profile"]}
        self.device = {"verification_uri": None, "verification_uri_complete": None}
        self.device["verification_url"] = self.url + "/activate"

    def _token(self, request):
        if form(request).get("client_secret") != self.settings["client_secret"]:
            raise Refusal(401, "invalid_client")
        try:
            return super()._token(request)
        except Refusal as refusal:
            raise Refusal(428 if str(refusal) == "authorization_pending" else 400, str(refusal)) from None

    def _revoke(self, request):
        if not self.refresh_tokens[form(request)["token"]].alive:
            raise Refusal(400, "invalid_token")
        return super()._revoke(request)


class Entra(Provider):
    """Its accounts have no mailbox, and the client is its own API, so a refresh must name the scope."""

    def __init__(self):
        super().__init__()
        self.discovery = {"scopes_supported": SCOPES, "cloud_instance_name": "microsoftonline.com"}
        self.discovery |= {"revocation_endpoint": None}
        self.userinfo = {"email": None}

    def redirect(self, event, user):
        prompt = dict(parse_qsl(urlsplit(event["url"]).query))["prompt"]
        assert prompt in ("login", "none", "consent", "select_account"), "AADSTS90023"
        return super().redirect(event, user)

    def refuse(self, code, description):
        self.fail(TOKEN, status=400, body={"error": code, "error_description": description})

    def _sign_in(self, grant, asked, key):
        self.claims = {
            "email": None,
            "preferred_username": grant["user"] if "profile" in grant["scope"] else None,
        }
        return super()._sign_in(grant, asked, key)

    def _token(self, request):
        if form(request)["grant_type"] == "refresh_token" and "scope" not in form(request):
            raise Refusal(400, "invalid_request")
        return super()._token(request)


class Auth0(Provider):
    """`audiences` has the API for which each login's access tokens are good."""

    def __init__(self):
        super().__init__()
        self.audiences = []

    def _sign_in(self, grant, asked, key):
        self.audiences.append(grant.get("audience"))
        return super()._sign_in(grant, asked, key)

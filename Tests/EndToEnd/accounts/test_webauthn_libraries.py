"""The `webauthn` dialect against the habits of servers that are built on the common libraries."""

import json
import secrets

from support.accounts import ANA, PASSWORD, VERIFY, pay, sign_in, standing
from support.peer import Refusal
from support.peer_webauthn import Peer

pytest_plugins = ["support.accounts"]

REGISTER = "/biometric/register/verify"


class SessionPeer(Peer):
    """It writes its options under `publicKey`, as Yubico's library and go-webauthn do. Like fido2-net-lib's
    examples, it finds a ceremony again by a cookie.
    """

    def answer(self, request):
        status, headers, body = super().answer(request)
        if not request.path.endswith("/options") or status != 200:
            return status, headers, body
        self.session = f".AspNetCore.Session={secrets.token_urlsafe()}"
        options = {"publicKey": json.loads(body)["data"]}
        return status, {"Set-Cookie": f"{self.session}; path=/; httponly"}, json.dumps(options).encode()

    def _expectations(self, request, account, ceremony):
        if self.session not in request.headers.get("Cookie", "").split("; "):
            raise Refusal(400, "No such session")
        return super()._expectations(request, account, ceremony)


def test_wrapped_options_and_a_ceremony_that_is_kept_under_a_cookie(connect):
    for session in ("bearer", "cookie"):
        with SessionPeer(cookies=session == "cookie") as peer:
            peer.add_account(ANA, PASSWORD)
            agent = connect(peer, session=session)
            sign_in(agent).ok
            # The signature is replayed with a new access token, and still has its cookie.
            peer.fail(VERIFY, status=401)
            pay(agent, "--field", "card=4111", "--sensitive", "card").ok
            carriers = {one.path for one in peer.requests if "Session" in one.headers.get("Cookie", "")}
            assert carriers == {REGISTER, VERIFY}


def test_the_other_forms_of_a_registrations_verdict(connect, peer):
    agent = connect(peer)
    peer.fail(REGISTER, body={"status": "error", "errorMessage": "Origin is not allowed"})
    call = sign_in(agent)
    assert (call.code, standing(agent)) == ("declined", (True, False))
    assert "Origin is not allowed" in call.error["message"]
    peer.fail(REGISTER, status=204, body=b"", after=True)
    agent.run("register", fingers="ana").ok
    pay(agent).ok

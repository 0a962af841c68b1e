"""What a company's network puts between the agent and its backend."""

from urllib.parse import quote, urlsplit

from support import squid
from support.accounts import REFRESH, TOPUP, VERIFY, pay, pay_untouched, sign_in, standing, token
from support.confirmations import PENDING
from support.proxy import proxy_to

pytest_plugins = ["support.accounts", "support.confirmations"]

PAGE = b"\r\n<!DOCTYPE html><title>Website blocked</title>"


def test_squid_with_each_way_of_asking_for_a_password(connect, make_peer):
    peer = make_peer(tls=True)
    offers = ["basic", "digest", "ntlm", "negotiate,ntlm", "negotiate,basic", "digest,basic"]
    with squid.squid_to(urlsplit(peer.url).port, offers, basic_only_user="kiosk") as ports:

        def through(offer, user=squid.USER, password=squid.PASSWORD):
            return {"proxy": f"http://{user}:{quote(password)}@127.0.0.1:{ports[offer]}"}

        agent = connect(peer, ca_file=peer.ca_file, **through("ntlm"))
        sign_in(agent).ok
        pay(agent).ok
        routes = [*map(through, offers[:-1]), through("digest,basic", user="kiosk")]
        for count, route in enumerate(routes, 1):
            agent.restart(backend=route).unlock("ana")
            token(agent)
            assert len(peer.requests_to(REFRESH)) == count, route
        agent.restart(backend=through("digest,basic", password="wrong")).unlock("ana")
        refusal = agent.run("token").error
    assert (refusal["code"], "407" in refusal["message"]) == ("network_error", True)
    assert (standing(agent), len(peer.requests_to(TOPUP))) == ((True, True), 1)


def test_a_push_server_in_the_shop_is_reached_without_the_proxy(teller, make_bank):
    bank, plain = make_bank(tls=True), make_bank()
    with proxy_to(urlsplit(bank.url).port, None) as (port, tunnels):
        agent = teller(bank.url, ca_file=bank.ca_file, proxy=f"http://127.0.0.1:{port}", push_url=plain.url)
        sign_in(agent).ok
        plain.wait_until(lambda: plain.requests)
        assert tunnels
        agent.stop()

    # The proxy is gone.
    agent.restart(backend={"no_proxy": "*.example.com, LocalHost"}).unlock("ana")
    token(agent)
    agent.restart(backend={"no_proxy": "example.com, host"}).unlock("ana")
    assert agent.run("token").code == "network_error"


def test_a_stream_that_is_held_back_leaves_the_polling_on(teller, bank, make_bank):
    buffering = make_bank()
    held = buffering.fail("/", hold=True)
    agent = teller(bank.url, push_url=buffering.url, poll="0.2s")
    sign_in(agent).ok
    held.reached.wait()
    asked = len(bank.requests_to(PENDING))
    bank.wait_until(lambda: len(bank.requests_to(PENDING)) > asked + 2)
    assert agent.status()["backends"][0]["push"] == "connecting"


def test_an_intermediarys_answer_is_never_taken_for_the_backends(shop, peer):
    faults = [
        {"status": 403, "body": PAGE},
        {"status": 200, "body": PAGE},
        {"status": 401, "body": b"", "headers": {"WWW-Authenticate": "Negotiate"}},
        {"status": 407, "body": b""},
    ]
    for fault in faults:
        peer.fail("/mobile/auth/login", **fault)
        peer.fail(REFRESH, **fault)
        for call in (sign_in(shop), shop.run("token", "--refresh")):
            assert call.code == "server_error" and "proxy" in call.error["message"], fault
    assert standing(shop) == (True, True)

    # The signature did not get through, so the payment can still be made under its id.
    peer.fail(VERIFY, status=403, body=PAGE)
    assert pay(shop).code == "server_error"
    # The payment did get through, and its answer did not.
    peer.fail(TOPUP, status=403, body=PAGE, after=True)
    assert pay(shop).code == pay_untouched(shop).code == "outcome_unknown"
    assert len(peer.topups) == 1

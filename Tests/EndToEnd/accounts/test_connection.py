"""When the agent uses the network, whom it trusts there, and what it leaves on the disk."""

import base64
import contextlib
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.accounts import (
    CHALLENGE,
    PASSWORD,
    PAYEE,
    REFRESH,
    TOPUP,
    VERIFY,
    pay,
    pay_until,
    sign_in,
    standing,
    token,
)
from support.clock import restart_at, set_calendar
from support.proxy import proxy_to

pytest_plugins = ["support.accounts"]

WRONG_PIN = "sha256//" + base64.b64encode(bytes(32)).decode()


def use_locally(agent):
    agent.run("lock").ok
    agent.status()
    agent.run("unlock", fingers=["stranger", "ana"]).ok
    agent.run("lock").ok
    agent.unlock("ana")
    assert standing(agent) == (True, True)


@contextlib.contextmanager
def traced(agent):
    """Yields a list, which afterwards holds the calls by which the agent opened or addressed a socket."""
    output, calls = agent.scratch_file(""), []
    command = [
        "strace",
        "-f",
        "-e",
        "trace=connect,sendto,socket",
        "-o",
        output,
        "-p",
        str(agent.process.pid),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            greeting = strace.stderr.readline()
            if "not permitted" in greeting:
                pytest.skip(f"needs the right to trace the agent: {greeting}")
            assert "attached" in greeting
            yield calls
        finally:
            strace.send_signal(signal.SIGINT)
            strace.communicate()
    calls += [line for line in output.read_text().splitlines() if "AF_" in line]


def test_starting_unlocking_locking_and_status_do_not_reach_the_backend(shop, peer):
    before = peer.connections
    use_locally(shop.restart())
    assert peer.connections == before
    token(shop)
    assert peer.connections == before + 1


def test_libcurl_is_loaded_only_for_the_first_request(shop, as_root):
    use_locally(shop.restart())
    libraries = Path(f"/proc/{shop.process.pid}/maps")
    assert "libcurl" not in libraries.read_text()
    token(shop)
    assert "libcurl" in libraries.read_text()


def test_a_libcurl_that_does_not_load_is_named_and_is_tried_again(shop, peer):
    damaged = shop.folder / "libraries" / "libcurl.so.4"
    damaged.parent.mkdir()
    damaged.write_text("not a library")
    shop.environment["LD_LIBRARY_PATH"] = str(damaged.parent)
    use_locally(shop.restart())
    before = peer.connections
    message = shop.run("token").error["message"]
    assert "libcurl cannot be loaded" in message and str(damaged) in message
    assert peer.connections == before
    damaged.unlink()
    pay(shop).ok


def test_unlocking_locking_and_status_open_no_network_socket(shop):
    with traced(shop) as calls:
        use_locally(shop)
    assert [call for call in calls if "AF_UNIX" not in call] == []
    with traced(shop) as calls:
        token(shop)
    assert any("connect(" in call and "AF_INET" in call for call in calls)


def test_the_device_stays_usable_while_the_backend_hangs(shop, peer):
    fault = peer.fail(TOPUP, hold=True)
    call = pay_until(shop, fault)
    use_locally(shop)
    fault.release()
    call.finish().ok


def test_a_backend_that_is_down_costs_neither_the_unlock_nor_the_login(connect, own_backend):
    agent = connect(own_backend)
    sign_in(agent).ok
    own_backend.stop()
    use_locally(agent)
    assert agent.run("token").code == "network_error"
    own_backend.restart()
    pay(agent).ok


def test_tls_with_ca_file_and_a_backup_pin(connect, make_peer):
    peer = make_peer(tls=True)
    agent = connect(peer, ca_file=peer.ca_file)
    sign_in(agent).ok
    for pins in (f"{WRONG_PIN}, {peer.pin}", f"{peer.pin}, {WRONG_PIN}"):
        agent.restart(backend={"pins": pins}).unlock("ana")
        pay(agent, id=pins[:20]).ok
    requests = len(peer.requests)
    agent.restart(backend={"pins": WRONG_PIN}).unlock("ana")
    assert agent.run("token").code == "untrusted_server"
    assert (len(peer.requests), standing(agent)) == (requests, (True, True))


@pytest.mark.parametrize(
    ("certificate", "has_ca_file", "code"),
    [
        (True, False, "untrusted_server"),
        ({"host": "other.example"}, True, "untrusted_server"),
        ({"days": (-2, -1)}, True, "untrusted_server"),
        ({"days": (1, 2)}, True, "clock_unset"),
    ],
)
def test_a_bad_certificate_gets_no_password_even_if_pinned(
    connect, make_peer, certificate, has_ca_file, code
):
    peer = make_peer(tls=certificate)
    agent = connect(peer, pins=peer.pin, **({"ca_file": peer.ca_file} if has_ca_file else {}))
    assert (sign_in(agent).code, peer.requests) == (code, [])


def test_no_redirect_is_followed(shop, peer, make_peer):
    elsewhere = make_peer()
    peer.fail(REFRESH, status=307, headers={"Location": elsewhere.url + REFRESH})
    call = shop.run("token", "--refresh")
    assert call.code == "server_error" and "redirect" in call.error["message"]
    peer.fail(TOPUP, status=303, headers={"Location": elsewhere.url + TOPUP})
    assert pay(shop).code == "outcome_unknown"
    assert elsewhere.connections == 0


def test_an_oversized_reply_is_refused(shop, peer):
    peer.fail(REFRESH, body=b" " * (4 << 20) + b"{}")
    call = shop.run("token", "--refresh")
    assert call.code == "too_large" and "4 MiB" in call.error["message"]
    peer.fail(REFRESH, status=500, headers={f"X-{number}": "1" for number in range(300)})
    assert "256 headers" in shop.run("token", "--refresh").error["message"]
    token(shop, "--refresh")


def test_no_token_password_or_payee_is_readable_in_the_state_folder_or_the_log(shop, peer):
    pay(shop).ok
    access = token(shop, "--refresh")
    peer.fail(CHALLENGE, status=500, body={"success": False, "message": f"Cannot use {access}"})
    assert (
        access
        not in shop.run("approve", "--id=x", "--amount=1", "--currency=NGN", "--payee=x").error["message"]
    )
    peer.fail(VERIFY, status=401)
    pay(shop, id="order-2").ok

    def kept():
        return b"".join(path.read_bytes() for path in shop.state.rglob("*") if path.is_file())

    remains = kept()
    peer.fail("/auth/logout", status=500)
    shop.run("logout").ok
    shop.stop()
    remains += kept() + shop.log.encode()
    assert b"SQLite format" in remains and b"was not told" in remains
    secrets = {PASSWORD, PAYEE}
    for request in peer.requests:
        secrets |= {request.headers.get("Authorization", "").removeprefix("Bearer ")} - {""}
        secrets |= {
            value for name, value in (request.json if request.body else {}).items() if "Token" in name
        }
    assert {"access", "refresh", "verification"} <= {secret.split("-")[0] for secret in secrets}
    for secret in map(str.encode, secrets):
        shifted = [base64.b64encode(secret[start:])[:-4] for start in range(3)]
        assert not any(form in remains for form in [secret, secret.hex().encode(), *shifted]), secret


def test_a_proxy_carries_every_request_and_its_password_is_never_shown(connect, make_peer):
    peer = make_peer(tls=True)
    credentials = "Basic " + base64.b64encode(b"till:p@ss-word").decode()
    with proxy_to(urlsplit(peer.url).port, credentials) as (port, tunnels):
        agent = connect(
            peer, ca_file=peer.ca_file, pins=peer.pin, proxy=f"http://till:p%40ss-word@127.0.0.1:{port}"
        )
        sign_in(agent).ok
        pay(agent).ok
        agent.restart(backend={"proxy": f"http://till:wrong-word@127.0.0.1:{port}"}).unlock("ana")
        refusal = agent.run("token").error
    assert (refusal["code"], "407" in refusal["message"]) == ("network_error", True)
    assert (len(tunnels), standing(agent)) == (len(peer.requests), (True, True))
    assert "-word" not in f"{refusal} {agent.log} {agent.status()}"


def test_an_https_proxy_is_trusted_by_ca_file_and_named_when_it_is_not(connect, make_peer):
    peer, other = make_peer(tls=True), make_peer(tls=True)
    with proxy_to(urlsplit(peer.url).port, None, other.tls) as (port, tunnels):
        agent = connect(peer, ca_file=peer.ca_file, proxy=f"https://localhost:{port}")
        refusal = sign_in(agent).error
        assert refusal["code"] == "untrusted_server" and "proxy's certificate" in refusal["message"]
        both = agent.scratch_file(Path(peer.ca_file).read_text() + Path(other.ca_file).read_text())
        agent.restart(backend={"ca_file": both}).unlock("ana")
        sign_in(agent).ok
    assert len(tunnels) == len(peer.requests) > 0


def test_an_unset_clock_is_named_and_mends_itself(connect, make_peer):
    peer = make_peer(tls=True)
    agent = connect(peer, ca_file=peer.ca_file)
    sign_in(agent).ok
    restart_at(agent, days=-50 * 365).unlock("ana")
    assert (agent.run("token").code, standing(agent)) == ("clock_unset", (True, True))
    set_calendar(agent, days=0)
    pay(agent).ok

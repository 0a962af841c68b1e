"""The items that a release stored keep their policies and dates, and its vault its boot measurements."""

import base64

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from support import crypto, releases
from support.agent import PINS
from support.recorders.items import boot, listings
from support.samples import of_each_release
from support.system_bus import wait_until

pytest_plugins = ["support.samples"]
pytestmark = of_each_release("items")


@pytest.fixture
def till(sample):
    agent = boot(sample.device())
    agent.run("unlock", "ana", fingers="ana").ok
    return agent


def read(agent, name, **options):
    """The error's code, or how the secret was proved."""
    call = agent.run("secret", "get", name, **options)
    assert call.code or call.data == name.encode()
    return call.code or call.ok["method"]


def verify(pem, signature, message):
    load_pem_public_key(pem.encode()).verify(signature, message, crypto.ECDSA)


def test_the_vault_opens_only_after_the_boot_that_it_was_sealed_to(sample):
    agent = boot(sample.device(), firmware=2)
    assert read(agent, "never-expires") == "boot_changed"
    assert read(boot(agent), "never-expires") == "none"
    evidence = agent.run("key", "attest", "rotating", stdin="a challenge").ok
    verify(
        sample.facts["attester"], *(base64.b64decode(evidence[part]) for part in ("signature", "cert_info"))
    )
    agent.run("reseal", "--without-pcrs").ok
    assert read(boot(agent, firmware=2), "never-expires") == "none"


def test_each_policy_asks_for_what_it_did(till, sample):
    assert releases.differences(sample.facts["listings"], listings(till)) == []
    assert [read(till, name) for name in ("for-a-while", "for-the-session")] == ["finger"] * 2
    assert [read(till, "once-an-hour") for _ in range(2)] == ["none", "rate_limited"]
    assert read(till, "by-pin", pin=PINS["ana"]) == "pin"
    assert read(till, "by-both", pin=PINS["ana"], fingers="ana") == "finger-and-pin"
    assert read(till, "destroyed") == "enrollment_changed"
    signed = till.run("key", "sign", "safe", stdin="text", fingers=["mia", "ana", "max"])
    assert signed.ok["operators"] == ["mia", "max"]
    verify(sample.facts["public"]["safe"], signed.data, b"text")


def test_items_expire_and_rotate_when_they_were_due_to(till, sample):
    assert read(till, "expired") == "expired"
    till.run("secret", "renew", "expired", "--expires", "never").ok
    assert [read(till, name) for name in ("expired", "dated")] == ["none"] * 2
    signature = till.run("key", "sign", "rotating", stdin="text").data
    verify(sample.facts["public"]["rotating"], signature, b"text")

    def versions():
        return [one["version"] for one in till.run("key", "info", "rotating").ok["versions"]]

    assert versions() == [2, 3]
    sample.set_calendar(31)
    till.restart()
    wait_until(lambda: versions() == [2, 3, 4])
    assert till.run("key", "sign", "rotating").ok["version"] == 4
    sample.set_calendar(91)
    assert (read(till, "dated"), till.run("key", "sign", "rotating").code) == ("expired", "expired")
    assert read(till, "never-expires") == "none"

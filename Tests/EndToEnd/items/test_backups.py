"""Exportable items, their backups, and restoring them on another device."""

import base64

import pytest
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
    load_der_private_key,
)

from support import crypto
from support.tpm import both_anchors


class Recovery:
    def __init__(self, agent):
        self.key = crypto.new_key()
        self.public_file = agent.scratch_file(crypto.public_pem(self.key.public_key()))
        self.public = ("--recovery-key", self.public_file)
        self.private = ("--private-key", agent.scratch_file(crypto.private_bytes(self.key)))


@pytest.fixture
def recovery(till):
    return Recovery(till)


@both_anchors
def test_a_second_device_restores_every_version_and_the_policy(till, recovery, make_agent, anchor):
    policy = ("--exportable", "--rate-limit", "50/1h", "--expires", "90d", "--bind", "any-set")
    till.run("key", "create", "inbox", "--use", "decrypt", "--rotate-every", "30d", *policy).ok
    old_message = till.run("key", "encrypt", "inbox", stdin="old").data
    original = till.run("key", "rotate", "inbox").ok
    assert (original["hardware"], original["exportable"]) == (False, True)
    value = bytes(range(256)) * (4096 if anchor == "file" else 1)
    till.run("secret", "put", "big", *policy, stdin=value).ok
    export = till.run("key", "export", "inbox", *recovery.public, fingers=["ana"])
    assert "Back up" in export.events[0]["purpose"]
    secret_backup = till.run("secret", "export", "big", *recovery.public, fingers=["ana"]).data

    held = crypto.open_backup(export.data, recovery.key)
    assert held["policy"] == {
        "owner": "operator",
        "proof": "finger",
        "bind": "any-set",
        "reuse": "0",
        "rateLimit": "50/1h",
    }
    assert held["traits"] == {
        "use": "decrypt",
        "isExportable": True,
        "expiry": {"after": {"seconds": 90 * 86400}},
        "rotateEvery": 30 * 86400,
    }
    first = load_der_private_key(base64.b64decode(held["versions"][0]["value"]), None)
    assert crypto.decrypt(old_message, first) == b"old"

    other = make_agent().set_up()
    other.hire("bo")
    other.run("lock").ok
    assert other.run("key", "import", *recovery.private, stdin=export.data).code == "locked"
    other.unlock("bo")
    restored = other.run("key", "import", *recovery.private, stdin=export.data).ok
    assert restored | {"created": ""} == original | {"created": ""}
    other.run("secret", "import", *recovery.private, stdin=secret_backup).ok
    assert other.run("key", "import", *recovery.private, stdin=export.data).code == "already_exists"
    assert other.run("key", "import", "copy", *recovery.private, stdin=export.data).ok["name"] == "copy"
    other.restart().unlock("bo")
    assert other.run("key", "decrypt", "inbox", stdin=old_message, fingers=["bo"]).data == b"old"
    assert other.run("secret", "get", "big", fingers=["bo"]).data == value

    # Straight to the other device, with no private recovery key in any file.
    other.run("key", "create", "transfer", "--use", "decrypt").ok
    till.run("key", "create", "pen", "--exportable", "--reuse", "session").ok
    transfer = other.scratch_file(other.run("key", "public", "transfer").data)
    backup = till.run("key", "export", "pen", "--recovery-key", transfer).data
    other.run("key", "import", "--with-key", "transfer", stdin=backup, fingers=["bo"]).ok
    crypto.public_key(till, "pen").verify(other.run("key", "sign", "pen").data, b"", crypto.ECDSA)


@both_anchors
def test_nothing_else_leaves_and_only_for_the_configured_key(till, recovery):
    till.run("key", "create", "fixed").ok
    till.run("secret", "put", "fixed", stdin="value").ok
    for kind in ("key", "secret"):
        refused = till.run(kind, "export", "fixed", *recovery.public)
        assert (refused.code, refused.kinds) == ("not_permitted", [])
    till.run("secret", "put", "fixed", "--exportable", "--reuse", "session", stdin="another").ok
    assert till.run("secret", "export", "fixed").code == "invalid_request"

    till.restart(vault={"recovery_key": recovery.public_file}).run("unlock", "ana", fingers="ana").ok
    assert till.run("secret", "export", "fixed", *Recovery(till).public).code == "not_permitted"
    for flags in ((), recovery.public):
        held = crypto.open_backup(till.run("secret", "export", "fixed", *flags).data, recovery.key)
        assert [base64.b64decode(version["value"]) for version in held["versions"]] == [b"another"]


def test_a_bad_backup_or_key_is_named_and_restores_nothing(till, recovery):
    der = crypto.private_bytes(crypto.new_key(), Encoding.DER, PrivateFormat.TraditionalOpenSSL)
    contents = crypto.key_backup(der)
    (version,), policy, traits = contents["versions"], contents["policy"], contents["traits"]
    good = crypto.seal_backup(contents, recovery.key.public_key())

    def restore(backup, key=recovery.private):
        return till.run("key", "import", *key, stdin=backup)

    for backup, code, cause in [
        (b"", "invalid_request", "not a thumblatch backup"),
        (good.replace(b"/1", b"/2", 1), "invalid_request", "newer version"),
        (good[:60], "cannot_decrypt", "cut short"),
        (good[:-1], "cannot_decrypt", "damaged"),
        (crypto.flipped(good, 120), "cannot_decrypt", "damaged"),
    ]:
        call = restore(backup)
        assert call.code == code and cause in call.error["message"], call
    assert "another recovery key" in restore(good, Recovery(till).private).error["message"]
    locked = recovery.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"word"))
    assert "password" in restore(good, ("--private-key", till.scratch_file(locked))).error["message"]
    assert "private key is needed" in restore(good, ("--private-key", recovery.public_file)).error["message"]

    for change in [
        {"kind": "login"},
        {"name": "a\nb"},
        {"versions": []},
        {"versions": [version, version]},
        {"versions": [version | {"value": "AAAA"}]},
        {"versions": [version | {"number": 2**63 - 1}]},
        {"versions": [version | {"created": 2**63 - 1}]},
        {"policy": policy | {"owner": "operator"}},
        {"policy": policy | {"proof": "finger", "quorum": {"count": 0, "role": "manager"}}},
        {"traits": traits | {"isExportable": False}},
        {"traits": traits | {"rotateEvery": 0}},
        {"traits": traits | {"expiry": {"after": {"seconds": 2**63 - 1}}}},
    ]:
        call = restore(crypto.seal_backup(contents | change, recovery.key.public_key()))
        assert call.code == "invalid_request", change
    assert till.run("key", "list").ok["keys"] == []

    for encoding in (Encoding.PEM, Encoding.DER):
        for form in (PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL):
            restore(
                good, ("--private-key", till.scratch_file(crypto.private_bytes(recovery.key, encoding, form)))
            ).ok
            till.run("key", "delete", "outside").ok


def test_the_latest_possible_expiry_can_be_restored(till, recovery):
    till.run("key", "create", "far", "--exportable", "--expires", "9999-12-31").ok
    backup = till.run("key", "export", "far", *recovery.public, fingers=["ana"]).data
    restored = till.run("key", "import", "copy", *recovery.private, stdin=backup).ok
    assert restored["expires"] == "9999-12-31T00:00:00Z"

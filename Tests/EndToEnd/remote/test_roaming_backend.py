"""The test plays a backend that has turned against a roaming site, with its whole database."""

import base64
import json
import os

import pytest

from support.agent import PINS
from support.backend_client import connect, sha256, sql
from support.backend_fleet import Member
from support.backend_stores import only_sqlite
from support.relay import Relay
from support.roaming import GroupKey, Seed, hire, person
from support.waiting import eventually

pytest_plugins = ["support.roaming"]
pytestmark = only_sqlite


class Forgetful(Relay):
    """An honest backend takes back the roster's changes that a device finds it to lack."""

    def _process(self, request):
        if request.path == "/device/v1/roster/changes":
            return 200, {"success": True, "data": {}}
        return super()._process(request)


@pytest.fixture
def till(site):
    """ana and bo roam from it."""
    with Forgetful(site.server) as relay:
        site.settings["url"] = relay.url
        device = site.add()
        hire(device, "ana")
        hire(device, "bo")
        site.settle(device)
        yield device


def write(site, statement, *values):
    with connect(site.server) as database, database:
        database.execute(statement, values)


def put_record(site, name, sealed, key):
    """Under a new tag, so that devices fetch it."""
    values = site.id, site.people[name], key.id + os.urandom(12).hex(), sealed
    write(site, "INSERT OR REPLACE INTO site_records VALUES (?, ?, 'credentials', ?, 1, ?)", *values)


def put_keyring(site, keyring, signer):
    text = json.dumps(keyring)
    signed = {"keyring": text, "signature": signer.sign("thumblatch/v1/site-keyring", text)}
    write(site, "UPDATE site_keyrings SET keyring = ?", json.dumps(signed))


def content(site, name):
    return site.group_key().open(site.records()[name][1], site.id, site.people[name])


def test_the_database_holds_no_template_and_no_verifier(site, till):
    parcel = content(site, "ana")["parcel"]
    (prints,) = parcel["prints"].values()
    (verifier,) = (
        e["value"]["pin"]["_0"]["verifier"] for e in parcel["record"]["entries"] if "pin" in e["value"]
    )
    assert len(prints) == 5 and verifier.startswith("$argon2id$")
    kept = b"".join(
        path.read_bytes() for path in (*site.server.database.parent.glob("backend.*"), site.server.log)
    )
    assert site.records()["ana"][1][20:60] in kept
    secrets = [base64.b64decode(each)[60:120] for each in prints] + [
        verifier.encode(),
        site.group_key().secret,
    ]
    for secret in secrets + [each.encode()[80:160] for each in prints]:
        assert not any(form in kept for form in (secret, secret.hex().encode(), base64.b64encode(secret)))


def test_a_forged_moved_or_replayed_record_changes_nothing(site, till):
    key, before, bos = site.group_key(), site.records(), content(site, "bo")
    till.run("unenroll", "ana").ok
    till.run("operator", "set-pin", "ana", new_pin="reset by tess").ok
    site.settle(till)
    after = site.records()["ana"]
    altered = after[1][:-1] + bytes([after[1][-1] ^ 1])
    for sealed in (
        before["ana"][1],
        before["bo"][1],
        altered,
        GroupKey().seal(bos, site.id, site.people["ana"]),
    ):
        put_record(site, "ana", sealed, key)
        site.settle(till)
        assert person(till, "ana")["fingers"] == [] and person(till, "ana")["pin_change_required"]
        # The till has put its own copy back.
        assert site.records()["ana"][0] == after[0]

    # The backend signs the roster, so it can list a leaver again. That must not bring back what they had.
    site.server.command("roster", "leave", "bo")
    eventually(lambda: person(till, "bo") is None)
    write(
        site, "UPDATE people SET departed = NULL, departed_version = NULL, left_fleet = 0 WHERE name = 'bo'"
    )
    put_record(site, "bo", before["bo"][1], key)
    site.server.command("roster", "add", "mia")
    eventually(lambda: person(till, "bo"))
    site.settle(till)
    assert person(till, "bo")["fingers"] == [] and person(till, "bo")["pin_missing"]
    assert content(site, "bo")["parcel"]["prints"] == {}


def test_the_backend_can_admit_no_device_of_its_own(site, till):
    own, key, real, bos = Seed(), GroupKey(), site.keyring(), content(site, "bo")

    def keyring(certifier, **changes):
        certificate = certifier.sign(
            "thumblatch/v1/site-member", site.id, "own", *(p.hex() for p in own.points)
        )
        members = real["members"] | {"own": {"keys": own.public, "certificate": certificate}}
        wrapped = {device: key.wrapped(member["keys"]) for device, member in members.items()}
        wraps = {"wrappedForMembers": wrapped, "wrappedForSite": key.wrapped(real["siteKeys"])}
        return real | wraps | {"members": members, "keyID": key.id, "writer": "own"} | changes

    def offer(ring):
        put_keyring(site, ring, own)
        put_record(site, "tess", key.seal(bos, site.id, site.people["tess"]), key)

    for ring in (keyring(own), keyring(own, members=real["members"], writer=real["writer"])):
        offer(ring)
        site.settle(till)
        assert person(till, "tess")["fingers"] == []
        assert "own" not in site.keyring()["members"] and site.keyring()["keyID"] != key.id

    # Nor does a new device take a key that was only wrapped to the site's.
    till.stop()
    offer(keyring(own))
    new = site.add()
    assert person(new, "tess")["fingers"] == [] and site.keyring()["keyID"] != key.id
    new.stop()

    offer(keyring(own, siteKeys=own.public))
    till.start()
    assert "another site key" in eventually(lambda: till.status()["fleet"]["roaming"].get("problem"))

    # With the site's key the same steps do work, so the refusals above are not for a fault in this test.
    offer(keyring(Seed.of_site(site.key)))
    site.settle(till)
    assert person(till, "tess")["fingers"] == ["right-index"]


def test_a_roster_cannot_pair_someones_keys_with_anothers_fingers(site, till):
    till.unlock("ana")
    till.ask(
        "PutSecret", name="hers", data=b"hers", proof="finger-or-pin", reuse="session", bind="any-set"
    ).ok
    site.server.command("site", "add", "Nantes")
    ((elsewhere,),) = sql(site.server, "SELECT id FROM sites WHERE name = 'Nantes'")

    def revise(statement, *values):
        write(site, statement, *values)
        name = os.urandom(4).hex()
        site.server.command("roster", "add", f"new-{name}", "--site", "Lyon")
        eventually(lambda: person(till, f"new-{name}"))

    revise("UPDATE people SET site = ? WHERE name IN ('ana', 'bo')", elsewhere)
    revise("UPDATE people SET site = ?, name = 'ana', full_name = 'ana' WHERE name = 'bo'", site.id)
    site.settle(till)
    assert till.ask("Unlock", name="ana", pin=PINS["bo"]).code == "wrong_pin"
    till.unlock("ana")
    assert till.ask("GetSecret", name="hers").data == b"hers"


def test_a_keyring_that_stops_the_site_counts_only_until_its_writer_is_revoked(site, till):
    thief = Member(site.server).join()
    ((present,),) = sql(site.server, "SELECT keyring FROM site_keyrings")
    newer = json.dumps({"keyring": json.dumps({"format": 2}), "signature": ""})
    thief.call("PUT", "/site/keyring", {"keyring": newer, "replaces": sha256(present.encode()).hex()}).data
    assert "newer version" in eventually(lambda: till.status()["fleet"]["roaming"].get("problem"))
    site.server.command("device", "revoke", thief.id)
    site.settle(till)
    assert site.keyring()["revoked"] == [thief.id] and content(site, "ana")["parcel"]["prints"]

"""Choosing the TPM anchor, losing the TPM, and what someone with an old disk can get from it."""

import base64
import hashlib
import re
import shutil

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.agent import PINS
from support.images import Image, files_in, put_files
from support.stock import OPEN, is_revoked, read_lasting, revoke, stock, unlock, uses, vault_error
from support.tpm import on_a_machine_with, tpm_anchor
from support.vault_files import Database, TPMAnchor, derive
from support.wiretap import Wiretap, name_of


def set_up(agent):
    return agent.run("setup", "tess", new_pin=PINS["tess"])


def anchor_of(agent):
    return TPMAnchor(agent.tpm, (agent.state / "anchor" / "tpm.json").read_text())


def test_auto_takes_a_working_tpm_and_never_falls_back(make_agent):
    agent = make_agent(anchor="auto")
    assert set_up(agent).ok == {"name": "tess", "anchor": "tpm"}
    assert agent.status()["anchor"] == "tpm" and "anchor_lacks" not in agent.status()["vault"]
    assert agent.ask("CreateKey", name="k", **OPEN).ok["hardware"]
    assert [path.name for path in (agent.state / "anchor").iterdir()] == ["tpm.json"]
    agent.tpm.kill()
    for setting in ("auto", "file"):
        agent.restart(vault={"anchor": setting})
        assert (unlock(agent, "tess").code, set_up(agent).code) == ("vault_unavailable",) * 2
    agent.tpm.start()
    unlock(agent, "tess").ok
    assert agent.status()["anchor"] == "tpm"


def test_auto_never_takes_the_file_anchor_for_a_tpm_that_is_late_or_refuses(make_agent):
    def check_stops(cause):
        call = set_up(agent)
        assert call.code == "vault_unavailable" and cause in call.error["message"]
        assert "anchor = file" in call.error["message"] and agent.status()["state"] == "unprovisioned"

    agent = make_agent(anchor="auto")
    agent.tpm.tool("changeauth", "-c", "o", "an owner's password")
    check_stops("owner password")
    agent.tpm.tool("changeauth", "-c", "o", "-p", "an owner's password")
    agent.tpm.kill()
    check_stops("cannot be reached")
    for name, content in {
        "sys/firmware/acpi/tables/TPM2": "TPM2",
        "sys/firmware/devicetree/base/soc/spi@1/tpm@0/compatible": "infineon,slb9670\0tcg,tpm_tis-spi\0",
        "sys/class/tpmrm/tpmrm0/dev": "253:65536",
    }.items():
        on_a_machine_with(agent, {name: content})
        check_stops("cannot be reached")
    agent.tpm.start()
    assert set_up(agent.restart(vault={"tcti": agent.tpm.tcti})).ok["anchor"] == "tpm"


def test_auto_takes_the_file_anchor_where_there_is_no_tpm_and_keeps_it(make_agent):
    agent = on_a_machine_with(
        make_agent(anchor="auto"), {"sys/firmware/devicetree/base/timer@2/compatible": "fsl,imx8ulp-tpm\0"}
    )
    result = set_up(agent).ok
    assert result["anchor"] == "file" and "has no TPM" in result["note"]
    agent.configure(vault={"tcti": agent.tpm.tcti})
    for setting in ("auto", "tpm"):
        unlock(agent.restart(vault={"anchor": setting}), "tess").ok
        assert agent.status()["anchor"] == "file" and "revives" in agent.status()["vault"]["anchor_lacks"]
    assert not agent.ask("CreateKey", name="k", **OPEN).ok["hardware"]
    assert agent.ask("Reseal").code == "not_permitted"
    assert agent.tpm.handles("nv-index") == agent.tpm.handles("persistent") == []


@pytest.mark.parametrize("vault", [{"anchor": "tpm"}, {"anchor": "auto", "pcrs": "7"}], ids=["tpm", "pcrs"])
def test_a_tpm_that_was_asked_for_is_not_done_without(make_agent, vault):
    agent = make_agent(anchor="tpm", vault=vault)
    agent.tpm.tool("changeauth", "-c", "o", "an owner's password")
    call = set_up(agent)
    assert call.code == "vault_unavailable" and "owner password" in call.error["message"]
    assert agent.status()["state"] == "unprovisioned"
    agent.tpm.tool("changeauth", "-c", "o", "-p", "an owner's password")
    assert set_up(agent).ok["anchor"] == "tpm"
    # From here on the vault has no need of the owner.
    agent.tpm.tool("changeauth", "-c", "o", "an owner's password")
    unlock(agent.restart(), "tess").ok
    agent.ask("CreateKey", name="k", **OPEN).ok


@tpm_anchor
def test_a_tpm_that_goes_away_is_named_and_is_used_again_when_it_is_back(agent):
    stock(agent)
    unlock(agent, "ana").ok
    agent.tpm.kill()
    signature = agent.ask("Sign", name="receipts", data=b"x")
    # A wrong PIN needs a new vault key. It stays counted, and no PIN is judged until the TPM has the key.
    assert agent.ask("Unlock", name="ana", pin="a wrong guess").code == "wrong_pin"
    for answer in (signature, *(unlock(agent, "ana") for _ in range(4))):
        assert answer.code == "vault_unavailable" and "cannot be reached" in answer.error["message"], answer
    agent.run("lock").ok
    assert agent.status()["vault"]["error"]["code"] == "vault_unavailable"
    assert not agent.ask("Doctor").ok["healthy"]
    agent.tpm.start()
    assert agent.misses("ana", "pin") == 1
    assert not is_revoked(agent)
    assert "error" not in agent.status()["vault"]


@tpm_anchor
def test_a_copy_does_not_open_on_another_tpm_or_a_cleared_one(agent, make_agent):
    stock(agent)
    other = make_agent()
    for has_a_vault in (False, True):
        if has_a_vault:
            other.stop()
            put_files(other.state, [])
            other.start().set_up()
        other.stop()
        put_files(other.state, files_in(agent.state))
        error = vault_error(other.start())
        assert error["code"] == "vault_unavailable" and "not the TPM that was set up" in error["message"]
        assert len(other.tpm.handles("nv-index")) == 2 * has_a_vault
    assert not is_revoked(agent)

    agent.tpm.tool("clear", "-c", "p")
    assert "cleared" in vault_error(agent.restart())["message"]
    agent.ask("Reset", confirm=True).ok
    assert set_up(agent).ok["anchor"] == "tpm"


def secrets_in(value):
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for name, member in members:
            yield from (
                [base64.b64decode(member)] if str(name).lower().endswith("secret") else secrets_in(member)
            )


@tpm_anchor
def test_after_a_change_of_fingers_the_old_disk_and_the_tpm_together_cannot_use_the_key(agent, folder):
    stock(agent)
    unlock(agent, "ana").ok
    public = serialization.load_pem_public_key(agent.ask("GetPublicKey", name="receipts").data)
    unlock(agent, "tess").ok
    agent.restart(vault={"rekey_on_pin": "no"}).stop()
    old_disk = files_in(agent.state)
    shutil.copy(agent.database, folder / "old.db")
    old, chip = Database(folder / "old.db"), anchor_of(agent)
    # The blob is no secret, so grant it.
    blob, _ = old.key(old.open(chip.slots()), "receipts")

    def forge():
        """With all that the old disk, the present disk and the TPM give."""
        known = [chip.root(), *chip.slots()]
        known += secrets_in([Database(agent.database).open(known), old.open(known)])
        assert len(set(known)) >= 5
        passwords = {bytes(32), *known, *(derive(secret, "key-password") for secret in known)}
        signatures = (chip.sign(blob, password, hashlib.sha256(b"forged").digest()) for password in passwords)
        return next(filter(None, signatures), None)

    public.verify(forge(), b"forged", ec.ECDSA(hashes.SHA256()))
    unlock(agent.start(), "tess").ok
    revoke(agent).ok
    agent.stop()
    assert forge() is None and old.open([chip.root(), *chip.slots()]) is None
    put_files(agent.state, old_disk)
    assert vault_error(agent.start())["code"] == "vault_stale"
    assert agent.tpm.lockout_counter() == 0


@tpm_anchor
def test_a_tpm_that_limits_its_writes_is_waited_for(agent):
    limited = [bytes.fromhex("80010000000a00000920")] * 2
    tap = Wiretap(
        agent,
        lambda command: limited.pop() if limited and name_of(command) == "NV_Write" else tap.forward(command),
    )
    agent.restart().unlock("ana")
    assert limited == []
    agent.stop()
    tap.server.close()


@tpm_anchor
def test_power_cuts_never_count_towards_the_tpms_lockout(agent):
    stock(agent)
    agent.tpm.tool("dictionarylockout", "--setup-parameters", "--max-tries", 3, "--recovery-time", 9999)
    for cut in range(12):
        unlock(agent, "ana").ok
        assert [use.code for use in uses(agent)] == [None] * 3
        agent.ask("SealAudit").ok
        agent.ask("AttestKey", name="receipts", data=b"x").ok
        agent.tpm.cut_power()
        if cut % 2:
            agent.kill()
            agent.start()
    assert agent.tpm.lockout_counter() == 0

    # Other software's keys do count, and the lockout that they cause does not reach the vault.
    agent.stop()
    agent.tpm.tool("nvdefine", "0x1500000", "-s", 8, "-a", "authread|authwrite", "-p", "password")
    for _ in range(3):
        agent.tpm.tool("nvwrite", "0x1500000", "-P", "password", "-i", "-", stdin=b"12345678")
        agent.tpm.cut_power()
    assert agent.tpm.lockout_counter() == 3
    assert not is_revoked(agent.start())
    assert {check["name"]: check["state"] for check in agent.ask("Doctor").ok["checks"]}[
        "lockout"
    ] == "warning"


@tpm_anchor
def test_reset_frees_its_own_indices_and_no_old_disk_opens_after_it(agent, make_agent):
    stock(agent)
    own, old_disk = agent.tpm.handles("nv-index"), Image.of(agent).disk
    agent.stop()
    neighbour = make_agent(anchor="file", vault={"anchor": "tpm", "tcti": agent.tpm.tcti}).set_up()
    neighbour.stop()
    others = [index for index in agent.tpm.handles("nv-index") if index not in own]
    (note,) = agent.start().ask("Reset", confirm=True).ok["notes"]
    assert re.findall(r"0x\w+", note) == list(map(hex, others)) and "tpm2_nvundefine" in note
    assert len(own) == len(others) == 2 and agent.tpm.handles("nv-index") == others
    agent.stop()
    put_files(agent.state, old_disk)
    assert read_lasting(agent.start()).code == "vault_stale"
    agent.stop()
    unlock(neighbour.start(), "tess").ok


@tpm_anchor
def test_a_reset_without_the_tpm_says_what_is_left_and_can_be_finished(agent):
    agent.tpm.kill()
    (note,) = agent.ask("Reset", confirm=True).ok["notes"]
    assert "NV indices stay" in note and agent.status()["state"] == "unprovisioned"
    assert len(agent.tpm.start().handles("nv-index")) == 2
    assert agent.ask("Reset", confirm=True).ok["notes"] == []
    assert agent.tpm.handles("nv-index") == []


@tpm_anchor
def test_pcrs_count_only_on_request_and_reseal_leads_through_an_update(agent):
    def boot(firmware):
        agent.stop()
        agent.tpm.cut_power()
        agent.tpm.measure(0, firmware)
        agent.tpm.measure(7, 1)
        return agent.start()

    stock(agent)
    read_lasting(boot(1)).ok
    agent.configure(vault={"pcrs": "0, 7"})
    read_lasting(boot(2)).ok
    assert agent.run("reseal").ok == {"pcrs": [0, 7]}
    read_lasting(boot(2)).ok

    # The update came first.
    before = files_in(boot(3).state)
    for call in (agent.run("unlock", "ana"), agent.run("reseal", "--without-pcrs"), set_up(agent)):
        assert call.code == "boot_changed" and "reseal --without-pcrs" in call.error["message"]
    assert agent.status()["vault"]["error"]["code"] == "boot_changed"
    assert files_in(agent.state) == before
    agent.stop()
    assert anchor_of(agent).root() is None

    assert boot(2).run("reseal", "--without-pcrs").ok == {"pcrs": []}
    assert "sealed" in str([c for c in boot(3).ask("Doctor").ok["checks"] if c["state"] == "warning"])
    with open(agent.state / "anchor" / "tpm.json", "rb") as unbound:
        assert agent.run("reseal").ok == {"pcrs": [0, 7]}
        assert set(unbound.read()) == {0}
    assert not is_revoked(boot(3))
    assert read_lasting(boot(2)).code == "boot_changed"

    assert agent.ask("Reset", confirm=True).ok["payments_saved"] == 0
    assert agent.tpm.handles("nv-index") == []
    agent.set_up()
    unlock(boot(2), "tess").ok
    assert unlock(boot(3), "tess").code == "boot_changed"

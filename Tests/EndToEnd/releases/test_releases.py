"""What was stored with a release opens whole, and what was written against one keeps working."""

import json
import re
import shutil
import subprocess
import tarfile
import time

import pytest
import varlink
from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from varlink import scanner

from support import clock, releases
from support.accounts import ANA, pay, pay_untouched, token
from support.agent import Agent
from support.offline import RECEIPTS
from support.programs import BIN
from support.system_bus import wait_until
from support.vault_files import sql

pytest_plugins = ["support.accounts", "support.backend_stores"]
pytestmark = pytest.mark.parametrize(
    "release", sorted(releases.RELEASED.iterdir()), ids=lambda path: path.name
)


@pytest.fixture
def sample(release, anchor, folder):
    with tarfile.open(release / f"{anchor}.tar.xz") as archive:
        archive.extractall(folder / "sample", filter="data")
    return folder / "sample"


@pytest.fixture
def restored(sample, anchor, database, folder, request, monkeypatch):
    """The sample's device and backend, on the day when it was made."""
    facts = json.loads((sample / "facts.json").read_text())
    if releases.STORES[anchor] == "sqlite":
        shutil.copy(sample / "backend.db", database)
    else:
        psql = request.getfixturevalue("postgresql").programs / "psql"
        subprocess.run([psql, "-qv", "ON_ERROR_STOP=1", "-f", sample / "backend.sql", database], check=True)
    agent = Agent(folder / "agent")
    shutil.copytree(sample / "state", agent.state)
    agent.state.chmod(0o700)
    agent.reader.enrolled = {"ana", "mia"}
    if anchor == "tpm":
        shutil.copytree(sample / "tpm", agent.tpm.state, dirs_exist_ok=True)
        agent.tpm.start()
    for name, value in clock.shifted(agent, (facts["time"] + 60 - time.time()) / 86400).items():
        monkeypatch.setenv(name, value)
    with releases.gateway_for(anchor, folder, database) as gateway:
        backend = gateway.backend
        agent.configure(vault={"anchor": anchor}, **gateway.settings)
        yield agent, backend, gateway, facts["listings"]
        agent.close()


@pytest.mark.parametrize(("anchor", "database"), releases.STORES.items(), indirect=["database"])
def test_what_it_stored_opens_whole_and_goes_on(restored, sample):
    agent, backend, gateway, listings = restored
    held, queued = gateway.fail("/device/v1/payments/", hold=True), gateway.fail(RECEIPTS, hold=True)
    agent.start().run("unlock", fingers="ana").ok
    changes = releases.differences(listings, releases.listings(agent, backend))
    assert [change for change in changes if not re.search("lastSeen", change)] == []

    watcher, has_fleet = agent.watch(), (sample / "receipt.json").exists()
    for fault in [held, queued][: 1 + has_fleet]:
        fault.release()
        assert watcher.wait_for("payment_settled")["outcome"] == "approved"
    assert pay_untouched(agent, "--field", "note=Ünï", id="paid").ok["outcome"] == "approved"
    assert pay(agent, id="new", amount="0.25").ok["outcome"] == "approved"
    assert backend.balance(ANA) == ("77.00" if has_fleet else "80.00")
    assert token(agent, "--backend", "bank")

    assert agent.run("secret", "get", "token", fingers="ana").data == bytes(range(256))
    assert agent.run("secret", "get", "shared").data == b"for all"
    signature = agent.run("key", "sign", "signer", stdin="text", fingers="ana").data
    load_pem_public_key(agent.run("key", "public", "signer").data).verify(signature, b"text", ECDSA(SHA256()))
    backup = (sample / "inbox.backup").read_bytes()
    agent.run(
        "key", "import", "copy", "--private-key", sample / "recovery.key", stdin=backup, fingers="ana"
    ).ok
    for key in ("inbox", "copy"):
        message = (sample / "message").read_bytes()
        assert agent.run("key", "decrypt", key, stdin=message, fingers="ana").data == b"to version 1"

    verify = "audit", "verify", "--public-key", agent.scratch_file(agent.run("audit", "key").data)
    agent.run(*verify, sample / "audit.jsonl").ok
    agent.run(*verify, "--against", sample / "audit.jsonl", stdin=agent.run("audit", "export").data).ok
    if has_fleet:
        agent.run("erase", *verify[1:], sample / "erasure.json").ok
        assert backend.command("receipt", "import", sample / "receipt.json")["receipts"][0]["payment"]
        backend.command("roster", "leave", "cleo")
        agent.restart().unlock("ana")
        wait_until(lambda: agent.run("status", "cleo").code == "not_found")
    assert agent.run("unlock", "Zoë 李", pin="zoe\u0308-pin-5").code == "pin_change_required"
    agent.restart().unlock("tess")

    # The release must now refuse the vault, since it would drop what it does not know.
    agent.stop()
    fresh = Agent(agent.folder.parent / "fresh").start().set_up()
    fresh.close()
    assert sql(agent.database, "PRAGMA user_version") == sql(fresh.database, "PRAGMA user_version")


def type_changes(old, new, interfaces, is_input, at):
    """What a caller may send must still be taken, and what it could count on must still come."""
    old, new = (
        interface.members[kind.name].type if isinstance(kind, scanner._CustomType) else kind
        for kind, interface in zip((old, new), interfaces, strict=True)
    )
    if is_input and isinstance(new, scanner._Maybe) and not isinstance(old, scanner._Maybe):
        return type_changes(old, new.element_type, interfaces, is_input, at)
    if not is_input and isinstance(old, scanner._Maybe) and not isinstance(new, scanner._Maybe):
        return type_changes(old.element_type, new, interfaces, is_input, at)
    if type(old) is not type(new):
        return [f"{at} is gone or has another type"]
    if isinstance(old, scanner._Enum):
        return [f"{at} lost {word}" for word in old.fields if word not in new.fields]
    if isinstance(old, scanner._Struct):
        added = [name for name in new.fields if name not in old.fields and is_input]
        changes = [
            f"{at} now needs {name}" for name in added if not isinstance(new.fields[name], scanner._Maybe)
        ]
        for name, kind in old.fields.items():
            changes += type_changes(kind, new.fields.get(name), interfaces, is_input, f"{at}.{name}")
        return changes
    if hasattr(old, "element_type"):
        return type_changes(old.element_type, new.element_type, interfaces, is_input, at)
    return []


def interface_changes(old_text, new_text):
    interfaces = old, new = varlink.Interface(old_text), varlink.Interface(new_text)
    changes = []
    for name, member in old.members.items():
        successor = new.members.get(name)
        if isinstance(member, scanner._Alias):
            continue
        if successor is None:
            changes.append(f"{name} is gone")
        elif isinstance(member, scanner._Method):
            changes += type_changes(member.in_type, successor.in_type, interfaces, True, name)
            changes += type_changes(member.out_type, successor.out_type, interfaces, False, f"{name}'s reply")
        else:
            changes += type_changes(member.type, successor.type, interfaces, False, name)
    return changes


def test_its_varlink_interface_and_routes_still_stand(release, make_agent, own_backend):
    promised, now = (release / "agent.varlink").read_text(), releases.varlink_description(make_agent())
    assert interface_changes(promised, now) == []
    for before, after in [
        ("method Unlock", "method Open"),
        ("name: ?string", "name: string"),
        ("misses: int", "misses: ?int"),
        ("misses: int", "misses: string"),
        ("error WrongPin", "error BadPin"),
    ]:
        assert interface_changes(promised, now.replace(before, after)), f"{before} to {after} went unseen"
    assert set((release / "routes.txt").read_text().splitlines()) <= set(releases.http_routes(own_backend))


def test_its_command_lines_and_configuration_are_still_taken(release, folder):
    now = releases.command_lines()
    for command, old in json.loads((release / "commands.json").read_text()).items():
        new = now[command]
        # 0.2.0's help said of this flag that only the agent itself uses it.
        flags = set(old["flags"]) - {"--parse-print"}
        assert flags <= set(new["flags"]) and set(old["options"]) <= set(new["options"]), command
        assert set(new["needs"]) <= set(old["needs"]), command
        needed = [sum(name[0] != "[" for name in line["arguments"]) for line in (old, new)]
        assert needed[1] <= needed[0] and len(new["arguments"]) >= len(old["arguments"]), command

    def is_known(section, setting):
        """A setting that stands alone may still lack the others of its section."""
        (folder / "one.conf").write_text(f"{section}\n{setting}\n")
        check = [BIN / "thumblatchd", "--check", "--config", folder / "one.conf"]
        complaint = subprocess.run(check, capture_output=True, text=True).stderr
        return not re.search("is unknown|belongs under", complaint)

    assert not is_known("[lock]", "nap = 5m") and not is_known("[nap]", "idle = 5m")
    section = None
    for line in (release / "thumblatch.conf").read_text().splitlines():
        if header := re.fullmatch(r"#?(\[.*\])", line):
            section = header[1]
        elif re.fullmatch(r"#[\w.]+ = .*", line):
            assert is_known(section, line[1:]), line

"""Records the programs' interfaces and a sample of all that they store, for releases/test_releases.py,
releases/test_released_*.py and releases/test_client_api.py.

Run it once for each release, and commit released/VERSION:  pytest record_release.py
"""

import json
import shutil
import subprocess
import tarfile
import time

import pytest

from support import client_api, crypto, releases
from support.accounts import ANA, BO, PASSWORD, TOPUP, pay, payment, sign_in
from support.backend_fleet import join_code
from support.offline import RECEIPTS, queue
from support.programs import BIN, ROOT
from support.recorders import endings, fingers, items, logins, payments, people, site, tables
from support.samples import Sample

pytest_plugins = ["support.accounts", "support.backend_stores"]


@pytest.fixture
def release():
    version = subprocess.check_output([BIN / "thumblatchd", "--version"], text=True).split()[1]
    (releases.RELEASED / version).mkdir(parents=True, exist_ok=True)
    return releases.RELEASED / version


def test_record_the_interfaces(release, make_agent, own_backend):
    (release / "agent.varlink").write_text(releases.varlink_description(make_agent()))
    (release / "routes.txt").write_text("\n".join(releases.http_routes(own_backend)) + "\n")
    releases.save_lines(release / "commands.json", releases.command_lines())
    shutil.copy(ROOT / "config" / "thumblatch.conf", release)


def test_record_the_swift_client():
    now = client_api.declarations()
    assert client_api.breaking_changes(json.loads(client_api.SNAPSHOT.read_text()), now) == []
    releases.save_lines(client_api.SNAPSHOT, now)


def stock(agent, sample):
    """Makes an item of every kind, and leaves in `sample` what later proves each whole."""
    agent.run("secret", "put", "token", stdin=bytes(range(256))).ok
    agent.run("secret", "put", "shared", "--owner", "device", "--proof", "none", stdin="for all").ok
    agent.run("key", "create", "signer", "--rate-limit", "50/1h", "--expires", "90d").ok
    agent.run("key", "create", "inbox", "--use", "decrypt", "--exportable", "--bind", "any-set").ok
    (sample / "message").write_bytes(agent.run("key", "encrypt", "inbox", stdin="to version 1").data)
    agent.run("key", "rotate", "inbox").ok
    recovery = crypto.new_key()
    (sample / "recovery.key").write_bytes(crypto.private_bytes(recovery))
    public = agent.scratch_file(crypto.public_pem(recovery.public_key()))
    backup = agent.run("key", "export", "inbox", "--recovery-key", public, fingers="ana")
    (sample / "inbox.backup").write_bytes(backup.data)


def enlist(agent, backend, sample):
    """In the technician's session: a fleet with its roster and administrator, and an erasure."""
    backend.command("admin", "add", "rita", "--password-file", "-", stdin="rita-has-a-password")
    backend.command("roster", "add", "cleo", "--role", "manager")
    watcher = agent.watch()
    agent.run("join", "--backend", "main", "--join-file", "-", stdin=join_code(backend)).ok
    watcher.wait_for("roster")
    agent.hire("bo", finger=False)
    (sample / "erasure.json").write_text(agent.run("erase", "operator", "bo").ok["receipt"])


@pytest.mark.parametrize(("anchor", "database"), releases.STORES.items(), indirect=["database"])
def test_record_a_sample(release, anchor, database, make_agent, folder, request):
    sample = folder / "sample"
    sample.mkdir()
    with releases.gateway_for(anchor, folder, database) as gateway:
        backend = gateway.backend
        backend.add_account(ANA, PASSWORD, "NGN", "100.00")
        backend.add_account(BO, PASSWORD, "JPY", "500")
        agent = make_agent(**gateway.settings).set_up()
        agent.hire("ana")
        agent.hire("mia", "manager")
        agent.run("operator", "add", "Zoë 李", "--temporary", new_pin="zoe\u0308-pin-5").ok
        enlist(agent, backend, sample)
        assert agent.run("unlock", "mia", pin="not her PIN").code == "wrong_pin"
        agent.run("unlock", "ana", fingers="ana").ok
        stock(agent, sample)
        sign_in(agent).ok
        sign_in(agent, ANA, "--backend", "bank").ok
        backend.command("confirmation", "start", ANA, "--type", "transfer")
        pay(agent, "--field", "note=Ünï", id="paid").ok
        assert pay(agent, id="too-much", amount="900").code == "declined"
        agent.run(*payment(id="co-signed", amount="1"), "--role", "manager", fingers="mia").ok
        gateway.fail(TOPUP, drop=True, after=True)
        for _ in range(20):
            gateway.fail(RECEIPTS, drop=True)
            gateway.fail(TOPUP + "/", drop=True)
            gateway.fail("/device/v1/payments/", drop=True)
        assert agent.run(*payment(id="lost", amount="7.25"), fingers="ana").code == "outcome_unknown"
        queued = queue(agent, "--field", "card=5399", "--sensitive", "card", id="queued", amount="2").ok
        (sample / "receipt.json").write_text(queued["receipt"])
        (sample / "audit.jsonl").write_bytes(agent.run("audit", "export").data)
        facts = {"time": time.time(), "listings": releases.listings(agent, backend)}
        (sample / "facts.json").write_text(json.dumps(facts))
        agent.close()
    shutil.copytree(agent.state, sample / "state", ignore=shutil.ignore_patterns("reserve"))
    shutil.copytree(agent.tpm.state, sample / "tpm")
    if releases.STORES[anchor] == "sqlite":
        subprocess.run(["sqlite3", database, f".backup {sample}/backend.db"], check=True)
    else:
        dump = request.getfixturevalue("postgresql").programs / "pg_dump"
        subprocess.run([dump, "--no-owner", "--file", sample / "backend.sql", database], check=True)
    with tarfile.open(release / f"{anchor}.tar.xz", "x:xz") as archive:
        archive.add(sample, ".")


@pytest.mark.parametrize(
    "recorder",
    [fingers, items, people, logins, payments, endings, site],
    ids=lambda module: module.__name__.split(".")[-1],
)
def test_record_a_device(release, recorder, make_agent, folder, request):
    sample = Sample(release / f"{request.node.callspec.id}.tar.xz", folder, request)
    recorder.record(sample, make_agent)
    sample.pack()


def test_record_a_backend(release, database, folder, request):
    sample = Sample(release / f"backend-{request.node.callspec.id}.tar.xz", folder, request)
    tables.record(sample, database)
    sample.pack()

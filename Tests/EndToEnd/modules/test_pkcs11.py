"""thumblatch-pkcs11.so inside ssh, curl, OpenSSL, GnuTLS, NSS and a program of our own."""

import http.server
import re
import ssl
import subprocess
import threading

import pexpect
import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from support import crypto
from support.agent import APPS, PINS
from support.machine import USERS, require
from support.programs import ROOT
from support.throwaway_ca import ThrowawayCA

pytest_plugins = ["support.machine"]

KIOSK = (USERS["kiosk"], APPS)
ADDRESS = "pkcs11:token=thumblatch;object=work"
OPEN = "--owner", "device", "--proof", "none"


@pytest.fixture
def machine(machine):
    """In ana's session. The Unix user kiosk has made her the key work."""
    machine.agent.unlock("ana")
    machine.agent.run("key", "create", "work", user=KIOSK).ok
    return machine


def change_fingers(agent):
    agent.unlock("tess")
    agent.enroll("ana", "left-thumb", "ana-thumb").ok
    agent.unlock("ana")


def authorize(machine, name):
    line = machine.agent.run("key", "public", name, "--format", "ssh", user=KIOSK).data
    machine.write("/etc/ssh/authorized_keys", line)
    return machine.sshd("AuthorizedKeysFile /etc/ssh/authorized_keys", "AuthenticationMethods publickey")


def test_ssh_logs_in_on_a_touch_and_not_after_a_change_of_fingers(machine):
    require("sshd")
    with authorize(machine, "work") as ssh:
        ssh += ["-I", machine.pkcs11, "ana@127.0.0.1", "id -un"]
        done = machine.run(*ssh, user="kiosk", fingers=["stranger", "ana"])
        assert done.ok == "ana\n" and [p["purpose"] for p in done.prompts] == [
            'ssh: sign with the key "work"'
        ]
        assert "Permission denied" in machine.run(*ssh, user="bo").output
        change_fingers(machine.agent)
        assert "Permission denied" in machine.run(*ssh, user="kiosk").output


def test_at_a_terminal_ssh_asks_for_the_pin_and_shows_the_prompt(machine):
    require("sshd")
    machine.agent.run("key", "create", "both", "--proof", "finger-and-pin", user=KIOSK).ok
    with authorize(machine, "both") as ssh:
        program, *arguments = machine.command(*ssh, "-I", machine.pkcs11, "ana@127.0.0.1", "id", user="kiosk")
        for pin, answer in [("not her PIN", "The PIN is wrong"), (PINS["ana"], "Touch the fingerprint")]:
            terminal = pexpect.spawn(program, arguments, timeout=100)
            terminal.expect("Enter PIN for 'thumblatch'")
            terminal.sendline(pin)
            terminal.expect(answer)
        machine.agent.reader.touch("ana")
        terminal.expect(f"uid={USERS['ana']}")


@pytest.fixture
def server(machine):
    """Its port. It greets a client that has a certificate from ca.crt, as work has in work.crt."""
    request = machine.agent.run("key", "csr", "work", "--subject", "/CN=Ana", user=KIOSK, fingers="ana").data
    for command, stdin in [
        ("req -x509 -newkey ec -pkeyopt group:P-256 -noenc -subj /CN=CA -keyout ca.key -out ca.crt", b""),
        ("x509 -req -CA ca.crt -CAkey ca.key -out work.crt", request),
    ]:
        subprocess.run(["openssl", *command.split()], input=stdin, cwd=machine.home, check=True)

    class Greeter(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "9")
            self.end_headers()
            self.wfile.write(b"Hello " + self.connection.getpeercert()["subject"][0][0][1].encode())

    authority = ThrowawayCA()
    (machine.home / "server-ca.crt").write_bytes(authority.file.read_bytes())
    authority.context.verify_mode = ssl.CERT_REQUIRED
    authority.context.load_verify_locations(machine.home / "ca.crt")
    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        server.socket = authority.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_port
        server.shutdown()
    authority.remove()


def store_certificate(machine):
    certificate = (machine.home / "work.crt").read_bytes()
    machine.agent.run("key", "set-certificate", "work", stdin=certificate, user=KIOSK).ok


def test_curl_passes_mutual_tls_on_a_touch_and_not_after_a_change_of_fingers(machine, server):
    require("curl", "p11-kit")

    def curl(*options, fingers=()):
        common = ["-sS", "--cacert", "server-ca.crt", f"https://localhost:{server}/"]
        return machine.run("curl", *common, *options, user="kiosk", fingers=fingers)

    with_file = "--cert", "work.crt", "--key", ADDRESS
    assert curl().status != 0
    assert curl(*with_file, fingers=["ana"]).ok == "Hello Ana"
    store_certificate(machine)
    assert curl("--cert", ADDRESS, "--tls-max", "1.2", fingers=["ana"]).ok == "Hello Ana"
    change_fingers(machine.agent)
    refused = curl(*with_file)
    assert refused.status != 0 and "private key" in refused.output


def test_nss_offers_the_stored_certificate_as_a_browser_would(machine, server):
    require("modutil", "tstclnt")
    store_certificate(machine)
    for command in [
        "certutil -d . -N --empty-password",
        "certutil -d . -A -n server -t C,, -i server-ca.crt",
        f"modutil -dbdir . -force -add thumblatch -libfile {machine.pkcs11}",
    ]:
        machine.run(*command.split(), user="kiosk").ok
    assert re.search(
        r"thumblatch:work +u,u,u", machine.run(*["certutil", "-d", ".", "-L", "-h", "all"], user="kiosk").ok
    )
    (machine.home / "request").write_text("GET / HTTP/1.0\r\n\r\n")
    # It names no certificate, so NSS has to find one that has a key.
    client = f"tstclnt -d . -4 -h localhost -p {server} -A request"
    assert "Hello Ana" in machine.run(*client.split(), user="kiosk", fingers=["ana"]).output


def test_openssl_signs_with_any_hash(machine):
    require("p11-kit")
    (machine.home / "work.pem").write_bytes(machine.agent.run("key", "public", "work", user=KIOSK).data)
    for hash in ("-sha256", "-sha512"):
        sign = f"openssl dgst {hash} -engine pkcs11 -keyform engine -sign {ADDRESS} -out sig /etc/hosts"
        machine.run(*sign.split(), user="kiosk", fingers=["ana"]).ok
        machine.run(*f"openssl dgst {hash} -verify work.pem -signature sig /etc/hosts".split()).ok


def test_p11_kit_lists_the_keys_that_the_user_could_sign_with_now(machine):
    require("p11tool")
    agent = machine.agent

    def labels(user="kiosk"):
        listing = machine.run("p11tool", "--list-all", "pkcs11:token=thumblatch", user=user).output
        return re.findall(r"object=([^;]*);type=private", listing)

    agent.run("key", "create", "shared", *OPEN, user=KIOSK).ok
    agent.run("key", "create", "work", *OPEN, user=KIOSK).ok
    agent.run("key", "create", "inbox", "--use", "decrypt", user=KIOSK).ok
    assert (labels(), labels("root"), labels("bo")) == (["work", "shared"], [], [])
    machine.run("p11tool", "--test-sign", ADDRESS, user="kiosk", fingers=["ana"]).ok
    agent.run("lock").ok
    assert labels() == ["shared", "work"]
    machine.run("p11tool", "--test-sign", ADDRESS, user="kiosk").ok


@pytest.fixture
def host(machine):
    program = machine.folder / "pkcs11_host"
    flags = subprocess.check_output(["pkg-config", "--cflags", "p11-kit-1"], text=True).split()
    source = ROOT / "Tests/EndToEnd/support/pkcs11_host.c"
    subprocess.run(["gcc", "-Wall", "-Werror", *flags, "-o", program, source], check=True)
    return program


def test_threads_sign_at_once_and_leave_no_descriptor(machine, host):
    machine.agent.run("key", "create", "open", *OPEN).ok
    key = crypto.public_key(machine.agent, "open")
    algorithms = {20: hashes.SHA1(), 32: hashes.SHA256(), 48: hashes.SHA384(), 64: hashes.SHA512()}
    signatures = dict(line.split() for line in machine.run(host, machine.pkcs11, "sign").ok.splitlines())
    for size, algorithm in algorithms.items():
        signature = crypto.der_signature(bytes.fromhex(signatures[str(size)]))
        key.verify(signature, b"\1" * size, ec.ECDSA(utils.Prehashed(algorithm)))


def test_a_forked_child_works_and_does_not_keep_its_parents_prompt_open(machine, host):
    watcher = machine.agent.watch()
    command = machine.command(host, machine.pkcs11, "fork", user="kiosk")
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as program:
        watcher.wait_for("touch")
        program.stdin.write(b"\n")
        assert watcher.wait_for("prompt_ended")["outcome"] == "cancelled"
        program.stdin.write(b"\n")
    assert program.returncode == 0


def test_a_setuid_program_ignores_the_variable_that_names_the_socket(machine, host):
    machine.agent.run("key", "create", "roots", *OPEN).ok
    count = "THUMBLATCH_SOCKET=/nowhere", host, machine.pkcs11, "count"
    assert machine.run(*count, user="kiosk").ok == "0\n"
    host.chmod(0o4755)
    assert machine.run(*count, user="kiosk").ok == "1\n"


def test_the_modules_export_only_their_entry_points_and_touch_no_signal(modules):
    for name, entry_points in {
        "pam_thumblatch.so": ["pam_sm_authenticate", "pam_sm_setcred"],
        "thumblatch-pkcs11.so": ["C_GetFunctionList"],
    }.items():
        listing = subprocess.check_output(["nm", "--dynamic", modules / name], text=True)
        assert re.findall(r" [TDB] (\w+)", listing) == entry_points
        used = set(re.findall(r" U (\w+)", listing))
        assert "socket" in used
        assert not used & {"exit", "abort", "signal", "sigaction", "sigprocmask", "getenv", "fork", "write"}

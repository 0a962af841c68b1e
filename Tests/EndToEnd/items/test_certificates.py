"""key csr, key set-certificate, key sign --digest and OpenSSH's form of a public key."""

import base64
import hashlib

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_ssh_public_key

from support import crypto
from support.throwaway_ca import certificate_for

OPEN = "--owner", "device", "--proof", "none"


def test_a_request_has_the_subject_and_names_that_were_given(till):
    till.run("key", "create", "vpn").ok
    subject, names = r"/C=NG/O=Ọjà \/ Sons, Ltd/CN=Ana", "DNS:till.example.com, email:ana@example.com"
    call = till.run("key", "csr", "vpn", "--subject", subject, "--alt-names", names, fingers=["ana"])
    request = x509.load_pem_x509_csr(call.data)
    assert request.is_signature_valid and request.public_key() == crypto.public_key(till, "vpn")
    assert [part.value for part in request.subject] == ["NG", "Ọjà / Sons, Ltd", "Ana"]
    assert [name.value for name in request.extensions[0].value] == ["till.example.com", "ana@example.com"]
    assert call.events[0]["purpose"] == 'Request a certificate for the key "vpn"'


def test_every_request_verifies_whatever_its_signature_ends_in(till):
    till.run("key", "create", "a=b", *OPEN).ok
    for flags, name in [((), "a=b"), (("--subject", "Till 3"), "Till 3")] * 4:
        request = x509.load_pem_x509_csr(till.run("key", "csr", "a=b", *flags).data)
        assert request.is_signature_valid and [part.value for part in request.subject] == [name]


def test_a_bad_subject_or_name_is_refused_before_the_touch(till):
    till.run("key", "create", "vpn").ok
    subjects = ["CN=Ana,O=Example", "/CN", "/", "/XX=1", "/C=Nigeria", ""]
    names = ["till.example.com", "IP:300.1.1.1", "@section", "dirName:x", ""]
    for flag, values in [("--subject", subjects), ("--alt-names", names)]:
        for value in values:
            assert till.run("key", "csr", "vpn", flag, value).code == "invalid_request", value


def test_a_certificate_stays_with_its_key_until_a_rotation(till):
    till.run("key", "create", "vpn", *OPEN).ok
    own, authority = map(certificate_for, [crypto.public_key(till, "vpn"), crypto.new_key().public_key()])
    for other in (authority, own[:200], b""):
        assert till.run("key", "set-certificate", "vpn", stdin=other).code == "invalid_request"
    till.run("key", "set-certificate", "vpn", stdin=authority + own).ok
    stored = till.restart().run("key", "info", "vpn", "--owner", "device").ok["certificate"]
    assert base64.b64decode(stored) == x509.load_pem_x509_certificate(own).public_bytes(Encoding.DER)
    assert "certificate" not in till.run("key", "rotate", "vpn", "--owner", "device").ok


def test_a_digest_is_signed_as_its_data_would_be(till):
    till.run("key", "create", "builds", *OPEN).ok
    key, digest = crypto.public_key(till, "builds"), hashlib.sha256(b"a large file").digest()
    text = digest.hex()
    for form in (
        digest,
        f"{text}  a file\n",
        f"SHA2-256(stdin)= {text.upper()}\r\n",
        base64.b64encode(digest),
    ):
        key.verify(
            till.run("key", "sign", "builds", "--digest", stdin=form).data, b"a large file", crypto.ECDSA
        )
    for form in (b"", digest[:20], text[:32], text + text, f"{text}  one\n{text}  two\n"):
        assert till.run("key", "sign", "builds", "--digest", stdin=form).code == "invalid_request"
    assert till.ask("Sign", name="builds", data=digest[1:], digest=True).code == "invalid_request"


def test_the_ssh_form_is_written_and_read(till):
    till.run("key", "create", "work", *OPEN).ok
    line = till.run("key", "public", "work", "--format", "ssh").data
    assert load_ssh_public_key(line) == crypto.public_key(till, "work")
    verify = "key", "verify", "--signature", till.scratch_file(till.run("key", "sign", "work").data)
    till.run(*verify, "--public-key", till.scratch_file(b"restrict " + line.strip() + b" ana@till\r\n")).ok
    for bad in (line[:-9], line + line):
        assert till.run(*verify, "--public-key", till.scratch_file(bad)).code == "invalid_request"

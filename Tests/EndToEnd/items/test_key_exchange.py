"""Signatures, ECIES messages and public keys, exchanged with other implementations."""

import base64
import json
import subprocess

import cbor2
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support import crypto
from support.programs import public_data
from support.tpm import both_anchors

MESSAGES = [b"", b"one line\r\n", bytes(range(256))]
IV_FORMS = {False: (), True: ("--variable-iv",)}


def jwk(key):
    x, y = (base64.urlsafe_b64encode(half).decode().rstrip("=") for half in coordinates(key))
    return {"kty": "EC", "crv": "P-256", "x": x, "y": y}


def coordinates(key):
    return crypto.point(key)[1:33], crypto.point(key)[33:]


def encodings(key):
    x, y = coordinates(key)
    return {
        "pem": crypto.public_pem(key),
        "der": key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
        "x963": crypto.point(key),
        "jwk": json.dumps(jwk(key), sort_keys=True, separators=(",", ":")).encode() + b"\n",
        "cose": cbor2.dumps({1: 2, 3: -7, -1: 1, -2: x, -3: y}),
    }


@both_anchors
def test_others_verify_the_agents_signatures(till, anchor):
    assert till.run("key", "create", "k", "--reuse", "session").ok["hardware"] is (anchor == "tpm")
    key = crypto.public_key(till, "k")
    for form, expected in encodings(key).items():
        assert till.run("key", "public", "k", "--format", form).data == expected
    pem = till.scratch_file(crypto.public_pem(key))
    for message in MESSAGES:
        der = till.run("key", "sign", "k", stdin=message).data
        raw = till.run("key", "sign", "k", "--format", "raw", stdin=message).data
        key.verify(der, message, crypto.ECDSA)
        key.verify(crypto.der_signature(raw), message, crypto.ECDSA)
        openssl = ["openssl", "dgst", "-sha256", "-verify", pem, "-signature", till.scratch_file(der)]
        assert subprocess.run(openssl, input=message, capture_output=True).stdout == b"Verified OK\n"
        for signature in (der, raw):
            verify = ("key", "verify", "k", "--signature", till.scratch_file(signature))
            assert till.run(*verify, stdin=message).ok == {"valid": True, "version": 1}
            assert till.run(*verify, stdin=message[1:] + b"!").code == "bad_signature"
    # One signature in 128 has a number with a leading zero, which DER drops and the raw form keeps.
    for _ in range(150):
        raw = till.ask("Sign", name="k", data=b"x", format="raw").data
        key.verify(crypto.der_signature(raw), b"x", crypto.ECDSA)


def test_the_agent_verifies_others_signatures_while_locked(till):
    till.run("lock").ok
    private = crypto.new_key()
    der = private.sign(b"text", crypto.ECDSA)
    raw = crypto.raw_signature(der)

    def verify(key, signature):
        files = ("--public-key", till.scratch_file(key), "--signature", till.scratch_file(signature))
        return till.run("key", "verify", *files, stdin="text")

    for key in encodings(private.public_key()).values():
        assert verify(key, der).ok == {"valid": True}
        till.ask("VerifySignature", public_key=key, data=b"text", signature=raw).ok
    pem = crypto.public_pem(private.public_key())
    for signature in (
        raw,
        base64.encodebytes(der),
        base64.urlsafe_b64encode(raw).rstrip(b"="),
        der.hex() + "\r\n",
    ):
        verify(pem, signature).ok
    for signature in (crypto.flipped(der, -1), crypto.flipped(raw, 0), der[:-1], bytes(64), b""):
        refused = verify(pem, signature)
        assert (refused.code, refused.status) == ("bad_signature", 1)
    assert verify(crypto.public_pem(crypto.new_key().public_key()), der).code == "bad_signature"

    for key, cause in [
        (crypto.private_bytes(private), "private key"),
        (crypto.public_pem(ec.generate_private_key(ec.SECP384R1()).public_key()), "only P-256"),
        (crypto.public_pem(rsa.generate_private_key(65537, 2048).public_key()), "RSA"),
        (crypto.flipped(crypto.point(private.public_key()), 64), "not on the P-256 curve"),
        (pem[:100], "cut short"),
        (b"", "not a public key"),
    ]:
        for refused in (verify(key, der), till.ask("Encrypt", public_key=key, data=b"")):
            assert refused.code == "invalid_request" and cause in refused.error["message"], refused


@both_anchors
def test_ecies_goes_both_ways_in_both_forms(till):
    till.run("key", "create", "inbox", "--use", "decrypt", "--reuse", "session").ok
    stored, outside = crypto.public_key(till, "inbox"), crypto.new_key()
    supplied = ("--public-key", till.scratch_file(crypto.public_pem(outside.public_key())))
    for variable, form in IV_FORMS.items():
        for plain in MESSAGES:
            sent = till.run("key", "encrypt", *supplied, *form, stdin=plain).data
            assert crypto.decrypt(sent, outside, variable) == plain
            for message in (
                crypto.encrypt(plain, stored, variable),
                till.run("key", "encrypt", "inbox", *form, stdin=plain).data,
            ):
                assert till.run("key", "decrypt", "inbox", *form, stdin=message).data == plain

        good = crypto.encrypt(b"text", stored, variable)
        for bad in (
            crypto.encrypt(b"text", stored, not variable),
            crypto.encrypt(b"text", outside.public_key(), variable),
            *(crypto.flipped(good, index) for index in (0, 64, 65, -1)),
            good[:80],
            b"",
        ):
            assert till.run("key", "decrypt", "inbox", *form, stdin=bad).code == "cannot_decrypt"


def test_the_largest_message_fits_and_one_more_byte_does_not(till):
    till.run("key", "create", "inbox", "--use", "decrypt", "--reuse", "session").ok
    plain = bytes(range(256)) * 4096
    message = till.run("key", "encrypt", "inbox", stdin=plain).data
    assert till.run("key", "decrypt", "inbox", stdin=message).data == plain
    assert till.run("key", "encrypt", "inbox", stdin=plain + b"!").code == "too_large"
    assert till.run("key", "decrypt", "inbox", stdin=message + b"!").code == "too_large"


def test_a_key_has_one_use_and_decrypting_needs_the_proof(till):
    till.run("key", "create", "pen").ok
    till.run("key", "create", "inbox", "--use", "decrypt").ok
    encrypted = till.run("key", "encrypt", "inbox", stdin="text")
    assert encrypted.kinds == []
    for command in (("sign", "inbox"), ("encrypt", "pen"), ("decrypt", "pen")):
        refused = till.run("key", *command, stdin=encrypted.data)
        assert (refused.code, refused.kinds) == ("not_permitted", [])
    call = till.run("key", "decrypt", "inbox", "--reason", "Read", stdin=encrypted.data, fingers=["ana"])
    assert (call.events[0]["purpose"], call.data, call.ok["operator"]) == ("Read", b"text", "ana")


def test_the_agent_decrypts_a_message_from_an_apple_device(till):
    vectors = json.loads(public_data("vectors/ecies-apple-p256.json").read_text())["vectors"]
    # The other vector's KDF is SHA-224, which the agent does not offer. CryptographyTests has it.
    (vector,) = (vector for vector in vectors if vector["kdfHash"] == "SHA-256")
    recovery = crypto.new_key()
    contents = crypto.key_backup(base64.b64decode(vector["privateKeySec1DerBase64"]))
    backup = crypto.seal_backup(contents, recovery.public_key())
    till.run(
        "key", "import", "--private-key", till.scratch_file(crypto.private_bytes(recovery)), stdin=backup
    ).ok
    message = base64.b64decode(vector["ciphertextBase64"])
    call = till.run("key", "decrypt", "outside", *IV_FORMS[vector["variableIV"]], stdin=message)
    assert call.data.decode() == vector["plaintextUtf8"]

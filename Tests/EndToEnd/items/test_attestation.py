"""The TPM's evidence about a key, checked by code that is not thumblatch's."""

import base64
import hashlib
import subprocess

import pytest
import webauthn
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers.exceptions import InvalidRegistrationResponse

from support import tpm_structures as tcg
from support.accounts import pay, sign_in
from support.attestation_ca import AttestationCA
from support.stock import OPEN
from support.tpm import tpm_anchor

pytest_plugins = ["support.accounts"]

# swtpm gives IBM's id, which py_webauthn knows.
SWTPM = "id:49424D00"
MADE_AND_KEPT_INSIDE = tcg.FIXED_TPM | tcg.FIXED_PARENT | tcg.SENSITIVE_DATA_ORIGIN


def field(result, name):
    return base64.b64decode(result[name])


def pem(text):
    return serialization.load_pem_public_key(text.encode())


def identity_of(agent):
    return agent.run("attestation", "key").ok


def make_credential(folder, endorsement_key, name, secret):
    """With tpm2-tools and no TPM. Returns the file that they write."""
    (folder / "ek.pub").write_bytes(tcg.sized(endorsement_key))
    command = (
        "tpm2_makecredential",
        "--tcti",
        "none",
        "-u",
        "ek.pub",
        "-n",
        name.hex(),
        "-s",
        "-",
        "-o",
        "out",
    )
    subprocess.run(command, input=secret, cwd=folder, check=True, capture_output=True)
    return (folder / "out").read_bytes()


def activate(agent, challenge):
    return agent.run("attestation", "activate", stdin=challenge)


@tpm_anchor
def test_key_attest_shows_that_the_key_was_made_in_the_tpm_and_cannot_leave_it(till):
    identity = identity_of(till)
    attester = tcg.PublicArea(field(identity, "public_area"))
    assert attester.has(MADE_AND_KEPT_INSIDE | tcg.RESTRICTED | tcg.SIGN)
    assert (attester.key, attester.name) == (pem(identity["public_key"]), field(identity, "name"))
    for use, attribute in (("sign", tcg.SIGN), ("decrypt", tcg.DECRYPT)):
        till.run("key", "create", use, "--use", use).ok
        evidence = till.run("key", "attest", use, stdin=b"a fresh challenge").ok
        attester.key.verify(
            field(evidence, "signature"), field(evidence, "cert_info"), ec.ECDSA(hashes.SHA256())
        )
        info, key = (
            tcg.CertifyInfo(field(evidence, "cert_info")),
            tcg.PublicArea(field(evidence, "public_area")),
        )
        assert (info.extra_data, info.name) == (hashlib.sha256(b"a fresh challenge").digest(), key.name)
        assert key.has(MADE_AND_KEPT_INSIDE | attribute)
        assert key.key == pem(evidence["public_key"]) == pem(till.run("key", "public", use).data.decode())
        assert (evidence["attestation_key"], evidence["certificates"]) == (identity["public_key"], [])
    till.run("key", "create", "portable", "--exportable").ok
    assert till.run("key", "attest", "portable", stdin=b"x").code == "not_permitted"


def test_the_file_anchor_attests_nothing(agent):
    agent.ask("CreateKey", name="k", **OPEN).ok
    for call in (agent.run("key", "attest", "k", stdin=b"x"), agent.run("attestation", "key")):
        assert call.code == "not_permitted" and "file anchor" in call.error["message"]


@tpm_anchor
def test_only_the_tpm_that_holds_both_keys_opens_an_authoritys_challenge(agent, make_agent, folder):
    identity, other = identity_of(agent), identity_of(make_agent().set_up())
    endorsement, name = field(identity, "endorsement_key"), field(identity, "name")
    challenge = make_credential(folder, endorsement, name, b"the authority's secret")
    assert activate(agent, challenge).data == b"the authority's secret"
    for foreign in (
        make_credential(folder, field(other, "endorsement_key"), name, b"secret"),
        make_credential(folder, endorsement, field(other, "name"), b"secret"),
        challenge[:-1] + bytes([challenge[-1] ^ 1]),
    ):
        assert activate(agent, foreign).code == "cannot_decrypt"
    assert activate(agent, challenge).data == b"the authority's secret"

    # It is the endorsement key that other tools make, and so the one that a manufacturer certifies.
    agent.stop()
    agent.tpm.cut_power()
    agent.tpm.tool("createek", "-G", "ecc", "-c", "ek", "-u", "ek.pub")
    assert (agent.tpm.folder / "ek.pub").read_bytes() == tcg.sized(endorsement)


@tpm_anchor
def test_py_webauthn_accepts_the_tpm_attestation_of_a_registration(connect, peer, folder):
    agent, authority = connect(peer), AttestationCA()
    peer.attestation = "direct"
    sign_in(agent).ok
    identity = identity_of(agent)
    assert identity["manufacturer"] == SWTPM
    (folder / "chain.pem").write_bytes(authority.certify(identity))
    agent.restart(vault={"attestation_certificate": folder / "chain.pem"}).unlock("ana")
    for peer.attestation in ("none", "direct"):
        agent.run("register", fingers="ana").ok
    assert [registration.result.fmt for registration in peer.registrations] == ["packed", "none", "tpm"]
    pay(agent).ok

    arguments = peer.registrations[-1].arguments
    webauthn.verify_registration_response(**arguments, pem_root_certs_bytes_by_fmt={"tpm": [authority.root]})
    with pytest.raises(InvalidRegistrationResponse):
        webauthn.verify_registration_response(
            **arguments, pem_root_certs_bytes_by_fmt={"tpm": [AttestationCA().root]}
        )

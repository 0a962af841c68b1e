"""thumblatch-backend's checks of registrations and assertions."""

import base64

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers import base64url_to_bytes, parse_registration_options_json

from support.backend import Backend
from support.backend_client import Device, age, b64u, envelope

pytest_plugins = ["support.backend_stores"]


@pytest.fixture
def ana(server):
    device = Device(server, "ana")
    assert device.register().status == 200
    return device


TAMPERINGS = [
    ({"origin": "https://localhost.example"}, "origin"),
    ({"crossOrigin": True}, "another origin"),
    ({"topOrigin": "https://localhost"}, "another origin"),
    ({"type": "payment.get"}, "type"),
    ({"rp_id": "example.org"}, "relying party"),
    ({"flags": 0x01}, "verify the user"),
    ({"flags": 0x04}, "present"),
    ({"flags": 0x15}, "backup"),
]


@pytest.mark.parametrize("fmt", ["none", "packed"])
def test_a_credential_is_registered_listed_and_removed(server, fmt):
    device, bo = Device(server, "ana"), Device(server, "bo")
    options = parse_registration_options_json(device.call("GET", "/biometric/register/options").data)
    assert (options.rp.id, options.user.name, options.pub_key_cred_params[0].alg) == ("localhost", "ana", -7)
    assert device.call("GET", "/biometric/auth/options").refusal == (404, "DEVICE_NOT_REGISTERED")

    body = device.registration(b64u(options.challenge), fmt=fmt)
    body["response"] = {
        name: base64.b64encode(base64url_to_bytes(text)).decode() for name, text in body["response"].items()
    }
    made = device.register(body).data
    [listed] = device.call("GET", "/biometric/enrollments").data["enrollments"]
    assert (listed["id"], listed["device_name"], listed["is_active"]) == (made["enrollmentId"], "till", True)
    [allowed] = device.call("GET", "/biometric/auth/options").data["allowCredentials"]
    assert allowed["id"] == made["credentialId"] == b64u(device.id)

    signed = envelope()
    assertion = device.assertion(signed)
    assertion["response"]["userHandle"] = b64u(options.user.id)
    token, unsent = device.verify(assertion).data["verificationToken"], device.assertion(signed)
    path = "/biometric/enrollments/" + listed["id"]
    assert bo.call("DELETE", path).status == 404
    assert device.call("DELETE", path, {"reason": "lost"}).status == 200
    assert device.call("GET", "/biometric/enrollments").data["enrollments"] == []
    assert device.top_up(signed, token).refusal == (403, "APPROVAL_INVALID")
    assert device.verify(unsent).refusal == (404, "DEVICE_NOT_REGISTERED")
    assert device.register().refusal == (409, "CONFLICT")


def test_a_tampered_registration_is_refused(server):
    device = Device(server, "ana")
    for change, cause in [*TAMPERINGS, ({"fmt": "tpm"}, "tpm")]:
        answer = device.register(device.registration(**change | {"flags": change.get("flags", 0x05) | 0x40}))
        assert answer.refusal == (403, "VERIFICATION_FAILED"), change
        assert cause in answer.message
    for attestation in [b"", b"\x81" * 20_000, b"\x9b\x7f" + b"\xff" * 7]:
        body = device.registration()
        body["response"]["attestationObject"] = b64u(attestation)
        assert device.register(body).refusal == (400, "INVALID_REQUEST")
    assert device.register(device.registration() | {"deviceName": "\x1b[2J"}).refusal == (
        400,
        "INVALID_REQUEST",
    )
    assert device.call("GET", "/biometric/enrollments").data["enrollments"] == []


def test_a_tampered_assertion_is_refused(ana):
    for change, cause in [*TAMPERINGS, ({"flags": 0x0D}, "backup")]:
        answer = ana.verify(ana.assertion(envelope(), **change))
        assert answer.refusal == (403, "VERIFICATION_FAILED"), change
        assert cause in answer.message

    altered = ana.assertion(envelope())
    client = base64url_to_bytes(altered["response"]["clientDataJSON"])
    altered["response"]["clientDataJSON"] = b64u(client.replace(b"500.00", b"900.00"))
    assert "signature" in ana.verify(altered).message
    ana.key = ec.generate_private_key(ec.SECP256R1())
    assert "signature" in ana.verify(ana.assertion(envelope())).message


def test_only_a_well_formed_envelope_approves(ana):
    assert ana.verify(ana.assertion(None)).refusal == (403, "PAYMENT_NOT_SIGNED")
    assert "version 2" in ana.verify(ana.assertion({"v": 2})).message
    for member, value in [
        ("id", "a/b"),
        ("action", "refund"),
        ("amount", "-1"),
        ("amount", "0"),
        ("amount", "1.001"),
        ("amount", 500),
        ("currency", "XYZ"),
        ("payee", ""),
        ("method", "none"),
        ("counter", "-1"),
        ("previous", "00"),
        ("fields", {"recipientPhone": "0809"}),
    ]:
        answer = ana.verify(ana.assertion(envelope(**{member: value})))
        assert answer.refusal == (400, "INVALID_REQUEST"), member
        assert member.rstrip("s") in answer.message


def test_a_challenge_works_once_for_its_own_account_and_purpose_and_expires(server, ana):
    refused = (400, "INVALID_CHALLENGE")
    assertion = ana.assertion(envelope())
    assert ana.verify(assertion).status == 200
    assert ana.verify(assertion).refusal == refused

    challenge = ana.challenge("auth")
    assert ana.verify(ana.assertion(envelope(), challenge, flags=0x01)).status == 403
    assert ana.verify(ana.assertion(envelope(), challenge)).refusal == refused

    bo = Device(server, "bo")
    registration = bo.registration()
    assert bo.register(registration).status == 200
    assert bo.register(registration).refusal == refused
    for challenge in [bo.challenge("auth"), ana.challenge("register"), b64u(bytes(32))]:
        assert ana.verify(ana.assertion(envelope(), challenge)).refusal == refused

    early, late = ana.assertion(envelope()), ana.assertion(envelope())
    age(server, "challenges", 150)
    assert ana.verify(early).status == 200
    age(server, "challenges", 150)
    assert ana.verify(late).refusal == refused


def test_a_credential_belongs_to_one_account(server, ana):
    bo = Device(server, "bo")
    bo.register()
    assert bo.verify(ana.assertion(envelope(), bo.challenge("auth"))).refusal == (
        404,
        "DEVICE_NOT_REGISTERED",
    )
    bo.id = ana.id
    assert bo.register().refusal == (409, "CONFLICT")
    assert ana.pay(envelope()).status == 200


def test_the_counter_must_go_up_across_restarts(server, ana):
    ana.counter = 9
    ana.approve(envelope())
    server.restart()
    for sent in [10, 9, 0]:
        ana.counter = sent - 1
        assert ana.verify(ana.assertion(envelope())).refusal == (403, "COUNTER_REFUSED")
    ana.counter = 2**32 - 2
    assert ana.pay(envelope()).status == 200


def test_the_origin_is_a_setting(tmp_path):
    with Backend(tmp_path, "--rp-id", "example.org", "--origin", "https://till.example.org") as server:
        device = Device(server, "ana")
        for origin, status in [("https://example.org", 403), ("https://till.example.org", 200)]:
            assert device.register(device.registration(rp_id="example.org", origin=origin)).status == status

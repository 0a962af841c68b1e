"""A certificate authority that lasts for one test, and one server's certificate from it."""

import base64
import hashlib
import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


class ThrowawayCA:
    """`file` and `pin` are for a backend's ca_file and pins. `days` is the server's validity, from now."""

    def __init__(self, host="localhost", days=(-1, 1)):
        name = f"Throwaway CA {secrets.token_hex(4)}"
        own_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        own = _certificate(
            name, own_key.public_key(), name, own_key, (-30, 30), x509.BasicConstraints(True, None)
        )
        server = _certificate(
            host,
            server_key.public_key(),
            name,
            own_key,
            days,
            x509.SubjectAlternativeName([x509.DNSName(host)]),
        )

        self._folder = tempfile.TemporaryDirectory(prefix="thumblatch-ca-")
        self.file = Path(self._folder.name, "ca.pem")
        self.file.write_bytes(own)
        chain = self.file.with_name("server.pem")
        chain.write_bytes(
            server + server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(chain)

        public_key = server_key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.pin = "sha256//" + base64.b64encode(hashlib.sha256(public_key).digest()).decode()

    def remove(self):
        self._folder.cleanup()


def certificate_for(public_key):
    """In PEM, from an authority that nobody knows."""
    issuer_key = ec.generate_private_key(ec.SECP256R1())
    return _certificate(
        "Someone", public_key, "Nobody", issuer_key, (-1, 1), x509.BasicConstraints(False, None)
    )


def _certificate(subject, public_key, issuer, issuer_key, days, extension):
    start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={subject}"))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer}"))
        .public_key(public_key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(extension, critical=False)
        .sign(issuer_key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )

"""An authority that certifies a TPM's attestation key, as WebAuthn's `tpm` format wants it."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

TPM_NAME = {"manufacturer": "2.23.133.2.1", "model": "2.23.133.2.2", "firmware_version": "2.23.133.2.3"}
ATTESTATION_KEY_USAGE = x509.ObjectIdentifier("2.23.133.8.3")


class AttestationCA:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Throwaway attestation CA")
        self.root = self._issue(self._name, self._key.public_key(), x509.BasicConstraints(True, None))

    def certify(self, identity):
        """PEM, for the result of `attestation key`."""
        tpm = x509.Name(
            x509.NameAttribute(x509.ObjectIdentifier(oid), identity[field]) for field, oid in TPM_NAME.items()
        )
        return self._issue(
            x509.Name([]),
            serialization.load_pem_public_key(identity["public_key"].encode()),
            x509.BasicConstraints(False, None),
            x509.ExtendedKeyUsage([ATTESTATION_KEY_USAGE]),
            x509.SubjectAlternativeName([x509.DirectoryName(tpm)]),
        )

    def _issue(self, subject, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key, x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

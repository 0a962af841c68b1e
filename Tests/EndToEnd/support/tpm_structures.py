"""The few structures of the TPM 2.0 Library, part 2, that the tests read."""

import hashlib
import io

from cryptography.hazmat.primitives.asymmetric import ec

ALG_ECC, ALG_NULL, ALG_SHA256, CURVE_P256 = 0x23, 0x10, 0x0B, 3
FIXED_TPM, FIXED_PARENT, SENSITIVE_DATA_ORIGIN = 1 << 1, 1 << 4, 1 << 5
RESTRICTED, DECRYPT, SIGN = 1 << 16, 1 << 17, 1 << 18


def sized(content):
    """As a TPM2B."""
    return len(content).to_bytes(2) + content


class Fields(io.BytesIO):
    def number(self, size=2):
        return int.from_bytes(self.read(size))

    def sized(self):
        return self.read(self.number())


class PublicArea:
    """The TPMT_PUBLIC of a P-256 key or a sealed secret, with which `data` begins."""

    def __init__(self, data):
        fields = Fields(data)
        kind, name_algorithm, self.attributes, _ = (
            fields.number(),
            fields.number(),
            fields.number(4),
            fields.sized(),
        )
        assert name_algorithm == ALG_SHA256
        if kind == ALG_ECC:
            for details in (4, 2):  # The cipher, then the scheme.
                fields.read(0 if fields.number() == ALG_NULL else details)
            assert (fields.number(), fields.number()) == (CURVE_P256, ALG_NULL)
            x, y = (int.from_bytes(fields.sized()) for _ in "xy")
            self.key = ec.EllipticCurvePublicNumbers(x, y, ec.SECP256R1()).public_key()
        else:
            assert fields.number() == ALG_NULL
            fields.sized()
        self.marshalled = data[: fields.tell()]
        self.name = ALG_SHA256.to_bytes(2) + hashlib.sha256(self.marshalled).digest()

    def has(self, attributes):
        return self.attributes & attributes == attributes


class CertifyInfo:
    """A TPMS_ATTEST that TPM2_Certify made."""

    def __init__(self, data):
        fields = Fields(data)
        assert (fields.read(4), fields.number()) == (b"\xffTCG", 0x8017)
        _, self.extra_data, _, self.name = fields.sized(), fields.sized(), fields.read(25), fields.sized()

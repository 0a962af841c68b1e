"""Keeps the backend's independent clients, with their keys and tokens, as JSON.

Released samples name the clients' attributes, so `thaw` must follow when one is renamed.
"""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import crypto
from support.admin_page import Session
from support.backend import Backend
from support.backend_client import Answer, Authenticator, Device
from support.backend_fleet import Member
from support.backend_keys import Person, Terminal
from support.receipts import Till

CLIENTS = {kind.__name__: kind for kind in (Authenticator, Device, Member, Person, Session, Terminal, Till)}


def freeze(value):
    """For `default=` of json.dumps. Of a reply that a client holds nothing is kept."""
    match value:
        case Answer():
            return None
        case Backend():
            return {"frozen": "backend"}
        case bytes():
            return {"frozen": "bytes", "value": value.hex()}
        case ec.EllipticCurvePrivateKey():
            return {"frozen": "private key", "value": crypto.private_bytes(value).decode()}
        case ec.EllipticCurvePublicKey():
            return {"frozen": "public key", "value": crypto.public_pem(value).decode()}
    return {"frozen": type(value).__name__, "value": vars(value)}


def thaw(members, backend):
    """For `object_hook=` of json.loads."""
    match members:
        case {"frozen": "backend"}:
            return backend
        case {"frozen": "bytes", "value": text}:
            return bytes.fromhex(text)
        case {"frozen": "private key", "value": text}:
            return serialization.load_pem_private_key(text.encode(), None)
        case {"frozen": "public key", "value": text}:
            return serialization.load_pem_public_key(text.encode())
        case {"frozen": kind, "value": attributes}:
            client = object.__new__(CLIENTS[kind])
            vars(client).update(attributes)
            return client
    return members

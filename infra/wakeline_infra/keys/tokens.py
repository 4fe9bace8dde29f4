"""Browser tokens: claims, signed with an Ed25519 key that is derived from an API key.

The API key is at hand only in the request that asks for a token. The store has the public half,
so a token takes no row, and a copy of the store cannot forge one.
"""

import base64
import hashlib
import re
from typing import Final, NamedTuple

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wakeline_schemas.access import Scope
from wakeline_schemas.values import Id

PREFIX: Final = "wt_"

_TOKEN: Final = re.compile(rf"{PREFIX}([\w-]{{1,1024}})\.([\w-]{{86}})", re.ASCII)


class Claims(msgspec.Struct, frozen=True, array_like=True):
    id: str
    key: Id | None  # none if it was made before there were keys
    tenant: str
    agent: str
    scopes: frozenset[Scope]
    expires_ms: int


class Unverified(NamedTuple):
    claims: Claims
    payload: bytes
    signature: bytes

    def is_signed_for(self, verifier: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(verifier).verify(self.signature, self.payload)
        except InvalidSignature:
            return False
        return True


def sign(secret: str, claims: Claims) -> str:
    payload = msgspec.json.encode(claims)
    return _spell(payload, _signer(secret).sign(payload))


def parse(token: str) -> Unverified | None:
    if (found := _TOKEN.fullmatch(token)) is None:
        return None
    try:
        payload, signature = (base64.urlsafe_b64decode(f"{part}==") for part in found.groups())
        claims = msgspec.json.decode(payload, type=Claims)
    except (ValueError, msgspec.DecodeError):
        return None
    # Base64 has spare bits, and a token has one spelling.
    return Unverified(claims, payload, signature) if _spell(payload, signature) == token else None


def verifier_of(secret: str) -> bytes:
    return _signer(secret).public_key().public_bytes_raw()


def _signer(secret: str) -> Ed25519PrivateKey:
    # Not the digest that the key's row holds.
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(f"sign {secret}".encode()).digest())


def _spell(*parts: bytes) -> str:
    return PREFIX + ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)

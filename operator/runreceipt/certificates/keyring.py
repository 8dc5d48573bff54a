"""The operator's own certificates: a ring of generations, and how it moves on.

A generation is a CA and the one serving certificate that it ever signs. The CA's key is thrown away at once.
"""

import hashlib
import ipaddress
import secrets
import ssl
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from msgspec import Meta
from msgspec.structs import replace

from runreceipt.model.base import Shape
from runreceipt.model.config import Config

LIFETIME = timedelta(days=730)
# A Job's pods trust the generation that it was created with, so this is also how long a Job is sure to be served.
RENEW_BEFORE = timedelta(days=365)
CLOCK_SKEW = timedelta(days=1)
MOST_KEPT = 20
SIDECAR_DOMAIN = "runreceipt.internal"


class Stage(StrEnum):
    """A generation only moves down this list."""

    PENDING = "Pending"  # on its way into the caBundles
    TRUSTED = "Trusted"  # the API server has had time to learn it
    RETIRED = "Retired"  # out of the caBundles, and served only to the sidecars that ask for it


class Generation(Shape, kw_only=True):
    id: str
    number: int
    stage: Stage
    hosts: tuple[str, ...]
    expires_at: Annotated[datetime, Meta(tz=True)]
    ca: str
    certificate: str
    key: str

    @property
    def server_name(self) -> str:
        return f"{self.id}.{SIDECAR_DOMAIN}"

    @property
    def fingerprint(self) -> str:
        """The certificate's SHA-256. The CA signs nothing else, so trusting this is the same as trusting the CA."""
        return hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.certificate)).hexdigest()


Ring = tuple[Generation, ...]


def hosts(config: Config) -> tuple[str, ...]:
    """The names by which the API server may call the webhooks."""
    service = f"{config.name}.{config.namespace}.svc"
    advertised = config.advertise.rpartition(":")[0].strip("[]")
    return tuple(sorted({service, f"{service}.cluster.local", "localhost", "127.0.0.1", "::1", advertised} - {""}))


def merge(stored: Ring, remembered: Ring, now: datetime) -> Ring:
    """Everything that either knows, oldest first. Replicas that know the same get the same, in any order."""
    by_stage = sorted((*remembered, *stored), key=lambda one: list(Stage).index(one.stage))
    live = {one.id: one for one in by_stage if one.expires_at > now}
    ring = sorted(live.values(), key=lambda one: (one.number, one.id))
    in_use = serving(ring) if ring else None
    return tuple(one for index, one in enumerate(ring) if index >= len(ring) - MOST_KEPT or one is in_use)


def renewed(ring: Ring, wanted: Iterable[str], now: datetime, *, asked: bool = False) -> Ring:
    """The ring, with a new generation if the newest will not do."""
    newest = ring[-1] if ring else None
    # Names are only added, so that two replicas with different ones do not take turns.
    names = tuple(sorted({*wanted, *(newest.hosts if newest else ())}))
    if newest and not asked and names == newest.hosts and now < newest.expires_at - RENEW_BEFORE:
        return ring
    return merge((*ring, issue(newest.number + 1 if newest else 1, names, now)), (), now)


def serving(ring: Sequence[Generation]) -> Generation:
    """What the API server is shown and new sidecars are given. With none trusted yet, waiting would help nobody."""
    return next((one for one in reversed(ring) if one.stage is Stage.TRUSTED), ring[-1])


def bundle(ring: Ring) -> str:
    return "".join(one.ca for one in ring if one.stage is not Stage.RETIRED or one is ring[-1])


def trust_newest(ring: Ring) -> Ring:
    return (*ring[:-1], replace(ring[-1], stage=Stage.TRUSTED))


def retire_older(ring: Ring) -> Ring:
    return (*(replace(one, stage=Stage.RETIRED) for one in ring[:-1]), ring[-1])


def issue(number: int, names: tuple[str, ...], now: datetime) -> Generation:
    identifier = secrets.token_hex(6)
    expires_at = (now + LIFETIME).replace(microsecond=0)
    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = _subject(f"runreceipt CA {identifier}")

    def draft(subject: x509.Name, owner: ec.EllipticCurvePrivateKey, *, ca: bool) -> x509.CertificateBuilder:
        usage = x509.KeyUsage(
            digital_signature=not ca,
            key_cert_sign=ca,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            crl_sign=False,
            encipher_only=False,
            decipher_only=False,
        )
        return (
            x509.CertificateBuilder(
                issuer, subject, owner.public_key(), x509.random_serial_number(), now - CLOCK_SKEW, expires_at
            )
            .add_extension(x509.BasicConstraints(ca=ca, path_length=0 if ca else None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(owner.public_key()), critical=False)
        )

    alternatives = [_alternative(name) for name in (f"{identifier}.{SIDECAR_DOMAIN}", *names)]
    certificate = (
        draft(_subject("runreceipt"), key, ca=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(alternatives), critical=False)
    )
    pem = serialization.Encoding.PEM
    return Generation(
        id=identifier,
        number=number,
        stage=Stage.PENDING,
        hosts=names,
        expires_at=expires_at,
        ca=draft(issuer, ca_key, ca=True).sign(ca_key, hashes.SHA256()).public_bytes(pem).decode(),
        certificate=certificate.sign(ca_key, hashes.SHA256()).public_bytes(pem).decode(),
        key=key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)

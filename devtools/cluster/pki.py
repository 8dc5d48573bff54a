"""Keys and certificates for a throwaway cluster."""

import ipaddress
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem = serialization.Encoding.PEM
    path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    return key


def write_certificates(directory: Path, name: str, subject: str, hosts: Sequence[str]) -> None:
    """Write ca.crt, and NAME.crt with NAME.key, which that new authority signs."""
    ca_key, key = write_key(directory / "ca.key"), write_key(directory / f"{name}.key")
    issuer = x509.Name.from_rfc4514_string("CN=throwaway")
    now = datetime.now(UTC)

    def sign(file: str, holder: x509.Name, public: ec.EllipticCurvePublicKey, *extensions: x509.ExtensionType) -> None:
        builder = x509.CertificateBuilder(
            issuer, holder, public, x509.random_serial_number(), now - timedelta(hours=1), now + timedelta(days=365)
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        (directory / file).write_bytes(builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))

    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, False, False, False)
    sign("ca.crt", issuer, ca_key.public_key(), x509.BasicConstraints(True, None), signs_certificates)
    names = [x509.IPAddress(ipaddress.ip_address(h)) if h[0].isdigit() else x509.DNSName(h) for h in hosts]
    sign(f"{name}.crt", x509.Name.from_rfc4514_string(subject), key.public_key(), x509.SubjectAlternativeName(names))


def write_kubeconfig(path: Path, server: str, authority: Path, user: Mapping[str, str]) -> Path:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "throwaway", "cluster": {"server": server, "certificate-authority": str(authority)}}],
        "users": [{"name": "throwaway", "user": dict(user)}],
        "contexts": [{"name": "throwaway", "context": {"cluster": "throwaway", "user": "throwaway"}}],
        "current-context": "throwaway",
    }
    path.touch(0o600)
    path.write_text(json.dumps(config, indent=2))
    return path

"""Whom installs trust: the system's and the user's authorities, and one of our own that lives for one run."""

import re
import ssl
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

from opensrcer.sandbox.address import Origin

VARIABLES = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
]
_SYSTEM = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"


def trusted(environ: Mapping[str, str], extra: Iterable[Path]) -> str:
    """The certificates in every bundle that is named. A key in the same file is left behind."""
    names = [*_SYSTEM, *(environ.get(name, "") for name in VARIABLES), *environ.get("SSL_CERT_DIR", "").split(":")]
    blocks: list[bytes] = []
    for path in dict.fromkeys([*map(Path, filter(None, names)), *extra]):
        for file in path.glob("*") if path.is_dir() else [path]:
            with suppress(OSError):
                blocks += re.findall(_CERTIFICATE, file.read_bytes().replace(b"\r", b""))
    return "".join(f"{block.decode('ascii', 'ignore')}\n" for block in dict.fromkeys(blocks))


def java_store(bundle: str) -> bytes:
    certificates = []
    for block in re.findall(_CERTIFICATE, bundle.encode()):
        # System bundles hold a few old roots that break today's rules.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            certificates.append(pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(block), None))
    return pkcs12.serialize_java_truststore(certificates, serialization.NoEncryption())


class Authority:
    """Lets the proxy stand in for a private registry, so that it can add the credentials. Its key is never stored."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=opensrcer install proxy")
        self._contexts: dict[str, ssl.SSLContext] = {}
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # signs certificates
        self.certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, 0), usage).decode()

    def context(self, origin: Origin) -> ssl.SSLContext:
        if origin.host not in self._contexts:
            key = ec.generate_private_key(ec.SECP256R1())
            names: list[x509.GeneralName] = [x509.DNSName("localhost" if origin.ip else origin.host)]
            # Through a proxy, npm checks an IP address's certificate against the name localhost.
            names += [x509.IPAddress(origin.ip)] if origin.ip else []
            subject = x509.Name.from_rfc4514_string("CN=package registry")
            pem = self._sign(subject, key, x509.SubjectAlternativeName(names))
            pem += key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(pem)
                context.load_cert_chain(file.name)
            self._contexts[origin.host] = context
        return self._contexts[origin.host]

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        start, end = now - timedelta(days=1), now + timedelta(days=90)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), start, end
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=not isinstance(extension, x509.SubjectAlternativeName))
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        builder = builder.add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False
        )
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)

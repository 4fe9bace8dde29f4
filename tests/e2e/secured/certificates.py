"""A certificate authority that lasts for one run of the tests."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    """`file` is what a client trusts."""

    def __init__(self, folder, name):
        self._folder, self._name, self._key = folder, name, _new_key()
        signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self._pem = self._sign(
            name, self._key, x509.BasicConstraints(True, None), signs_certificates
        )
        self.file = folder / f"{name}.pem"
        self.file.write_bytes(self._pem)

    def issue(self, name, address=None):
        """One file: a key, and then its chain."""
        key, file = _new_key(), self._folder / f"{name}.pem"
        names = [x509.DNSName(name), *([x509.IPAddress(ip_address(address))] if address else [])]
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        certificate = self._sign(name, key, x509.SubjectAlternativeName(names))
        file.write_bytes(secret + certificate + self._pem)
        return file

    def _sign(self, name, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - day,
            not_valid_after=now + day,
        )
        # Python 3.13 refuses a chain that lacks these.
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for each in (*extensions, *identifiers):
            builder = builder.add_extension(each, isinstance(each, x509.BasicConstraints))
        return builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM)


def _new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)

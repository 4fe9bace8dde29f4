"""Which certificates a client loads."""

import ssl

import pytest

from tests.client.stand_in import StandIn, answer
from tests.e2e.secured.certificates import Authority
from wakeline import Unavailable

NO_TYPES = answer({"items": [], "next": None})


def test_plain_http_loads_none(connect, stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    stand_in.answers.append(NO_TYPES)
    assert list(connect(stand_in.url).types()) == []


def test_https_trusts_the_machines_authorities_and_no_other(connect, monkeypatch, tmp_path):
    authority, tls = Authority(tmp_path, "ours"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.issue("localhost", "127.0.0.1"))
    with StandIn(tls) as server:
        server.answers.append(NO_TYPES)
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            list(connect(server.url, retry_for=0).types())
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        assert list(connect(server.url).types()) == []

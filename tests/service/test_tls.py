"""The recipe in docs/reference/operations.md, run as it stands."""

import ssl
import subprocess
from datetime import timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from scralign_service.errors import StartupError
from scralign_service.http.server import check_certificate
from scralign_service.settings import load_settings
from tests.manual.pages import CERTIFICATE_RECIPE
from tests.support.programs import needs
from tests.support.server_fixtures import ADMIN_TOKEN


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    needs("openssl")
    folder = tmp_path_factory.mktemp("tls")
    subprocess.run(["sh", "-ec", CERTIFICATE_RECIPE], cwd=folder, check=True)
    return folder


def test_the_certificates_meet_apples_requirements(folder):
    ca, server = (
        x509.load_pem_x509_certificate((folder / name).read_bytes())
        for name in ("ca.pem", "server.pem")
    )
    for certificate in (ca, server):
        assert certificate.public_key().key_size >= 2048
        assert certificate.signature_hash_algorithm.name == "sha256"
    extension = server.extensions.get_extension_for_class
    assert x509.DNSName("studio.local") in extension(x509.SubjectAlternativeName).value
    assert ExtendedKeyUsageOID.SERVER_AUTH in extension(x509.ExtendedKeyUsage).value
    assert server.not_valid_after_utc - server.not_valid_before_utc < timedelta(days=825)


def test_only_those_who_trust_the_ca_reach_the_service(folder, start_server):
    server = start_server(
        host="0.0.0.0", tls_cert=folder / "server.pem", tls_key=folder / "server.key"
    )
    assert server.url.startswith("https://")
    assert "key=" not in server.log.read_text()
    trust = ssl.create_default_context(cafile=folder / "ca.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    login = server.http(None, verify=trust).post("/dashboard/login", data={"token": ADMIN_TOKEN})
    assert "Secure" in login.headers["Set-Cookie"]
    with server.client(ca_file=folder / "ca.pem") as client:
        assert client.pull(server.publish(b"model")).read_bytes() == b"model"
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        server.http().get("/healthz")
    assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize(
    ("certificate", "key", "cause"),
    [
        ("server.pem", None, "tls_key must be set"),
        ("server.pem", "absent.key", "tls_key: Path does not point to a file"),
        ("server.pem", "ca.key", "its own key"),
        ("server.key", "server.pem", "its own key"),
    ],
)
def test_a_wrong_pair_of_files_is_named(folder, certificate, key, cause):
    with pytest.raises(StartupError, match=cause):
        check_certificate(
            load_settings(tls_cert=folder / certificate, tls_key=key and folder / key)
        )

import json
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import scralign
from tests.sdk import model_variants
from tests.sdk.relay import LOOK_UP, answering, down


@pytest.fixture
def key(admin):
    return admin.signing_key()


@pytest.fixture
def device(relay, key):
    with relay.client(public_key=key) as client:
        yield client


def test_honest_answers_pass_and_serve_offline(relay, admin, device, model):
    admin.promote(model, 2, "beta")
    expected = {"stable": 1, "beta": 2, "latest": 2, "1": 1, "02": 2}
    for relay.faults[""] in (None, down):
        for selector, label in expected.items():
            assert device.pull(f"{model}@{selector}").read_bytes() == model_variants.good(label)


def test_another_key_trusts_neither_the_service_nor_its_cache(relay, device, model, monkeypatch):
    device.pull(model)
    other = Ed25519PrivateKey.generate().public_key().public_bytes_raw()
    monkeypatch.setenv("SCRALIGN_PUBLIC_KEY", b64encode(other).decode())
    with relay.client() as stranger, pytest.raises(scralign.IntegrityError, match="signature"):
        stranger.aligner(model)


def test_a_lie_told_to_a_keyless_process_does_not_reach_one_with_the_key(relay, api, device, model):
    second = api.get(f"/v1/models/{model}/versions/2").json()
    relay.faults[LOOK_UP] = answering(200, json.dumps(second | {"sequence": 2**62}).encode())
    with relay.client() as keyless:
        assert keyless.aligner(model).version == 2
    relay.faults[LOOK_UP] = down
    with pytest.raises(scralign.UnreachableError, match="not in the cache"):
        device.aligner(model)
    relay.faults.clear()
    assert device.aligner(model).version == 1

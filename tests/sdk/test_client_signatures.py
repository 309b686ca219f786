import json

import pytest

import scralign
from tests.sdk import model_variants
from tests.sdk.relay import down
from tests.sdk.scenarios import OTHER_KEY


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
    monkeypatch.setenv("SCRALIGN_PUBLIC_KEY", OTHER_KEY)
    with relay.client() as stranger, pytest.raises(scralign.IntegrityError, match="signature"):
        stranger.aligner(model)


def test_a_cached_answer_that_was_changed_is_not_used(relay, device, model):
    device.pull(model)
    [note] = relay.cache_dir.glob(f"refs/*/{model}@stable.json")
    note.write_text(json.dumps(json.loads(note.read_text()) | {"version": 2}))
    relay.faults[""] = down
    with pytest.raises(scralign.UnreachableError, match="not in the cache"):
        device.aligner(model)


def test_a_kept_key_that_no_longer_fits_is_named(relay, model):
    with relay.client() as client:
        client.pull(model)
    [kept] = relay.cache_dir.glob("keys/*/*")
    kept.write_text(json.dumps({"public_key": OTHER_KEY}))
    with relay.client() as client, pytest.raises(scralign.IntegrityError, match=f"delete {kept}"):
        client.pull(model)
    kept.unlink()
    with relay.client() as client:
        client.pull(model)

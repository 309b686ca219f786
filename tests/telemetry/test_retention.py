import pytest
from sqlalchemy import func, select

from scralign_service.telemetry import retention
from scralign_service.telemetry.device_state import KEPT_PERIODS
from scralign_service.telemetry.tables import (
    Device,
    PendingBatch,
    Receipt,
    Series,
    Slot,
    UsagePeriod,
    Vote,
)
from scralign_service.telemetry.windows import DAY, HOUR
from tests.support.server_fixtures import Server, wait_until
from tests.telemetry.reports import frames_by_type, installation, keep_house, read, send, summary


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def small_server(request, tmp_path_factory):
    settings = {"max_label_sets": 3, "max_devices": 3, "run_worker": False}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgresql").new_database()
    server = Server(tmp_path_factory.mktemp("small"), **settings)
    yield server
    server.close()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def server(small_server):
    """Each test's telemetry is erased after it, and its receipts expire."""
    yield small_server
    with small_server.http() as api:
        for model in api.get("/v1/models").json()["models"]:
            api.delete("/v1/telemetry", params={"model": model["name"]}).raise_for_status()
    keep_house(small_server.backend, seconds_later=8 * DAY)
    assert (
        rows(small_server, Series, Slot, PendingBatch, Device, UsagePeriod, Receipt, Vote)
        == [0] * 7
    )


def rows(server, *tables):
    with server.backend.sessions() as session:
        return [session.scalar(select(func.count()).select_from(table)) for table in tables]


def test_made_up_labels_share_one_group_and_later_give_way(server, api, model):
    for device_type in ["real"] * 3 + list("abcde"):
        send(api, model, [1000], device_type=device_type)
    send(api, model, [1000], device_type="f", simulated=True)
    assert frames_by_type(api, model, simulated=False) == {"real": 3, "a": 1, "b": 1, "other": 3}

    keep_house(server.backend, seconds_later=HOUR // 2)
    send(api, model, [1000], device_type="new")
    for window in ("hour", "all"):
        frames = frames_by_type(api, model, simulated=False, window=window)
        assert frames == {"real": 3, "new": 1, "other": 5}


def test_made_up_devices_count_but_take_no_room_and_later_give_way(server, api, model):
    real, late = installation(), installation()
    batches = [send(api, model, [1000], installation=real) for _ in range(2)]
    batches += [send(api, model, [1000], installation=installation()) for _ in range(10)]
    batches.append(send(api, model, [1000], installation=late))
    assert rows(server, Device) == [3]

    keep_house(server.backend, seconds_later=2 * HOUR)
    send(api, model, [1000], installation=late)
    assert {each["installation"] for each in read(api, "devices", model)["devices"]} == {real, late}
    assert all(api.post("/v1/telemetry", json=batch).json()["duplicate"] for batch in batches)
    assert summary(api, model)[0]["frames"] == 14


def test_a_devices_rows_are_bounded_and_old_ones_go(server, api, model):
    device, hours = installation(), KEPT_PERIODS + 5
    for age in reversed(range(hours)):
        send(api, model, [1000], installation=device, age=age * 2 * HOUR)
    wait_until(lambda: rows(server, PendingBatch) == [0])
    assert rows(server, Device, UsagePeriod, Receipt) == [1, KEPT_PERIODS, 1]
    times = [spell["time"] for spell in read(api, f"devices/{device}", model)["spells"]]
    assert times == sorted(times)

    keep_house(server.backend, seconds_later=400 * DAY)
    assert rows(server, Slot, Device, UsagePeriod, Receipt) == [1, 0, 0, 0]
    assert summary(api, model)[0]["frames"] == hours


def test_only_the_newest_receipts_are_kept(server, api, model, monkeypatch):
    monkeypatch.setattr(retention, "MAX_RECEIPTS", 4)
    batches = [send(api, model, [1000]) for _ in range(10)]
    keep_house(server.backend, seconds_later=0)
    assert rows(server, Receipt) == [4]
    assert api.post("/v1/telemetry", json=batches[-1]).json()["duplicate"]


def test_erasing_a_device_type_or_deleting_a_version_spares_the_rest(server, api, model):
    for version, device_type in ((1, "real"), (1, "junk"), (2, "real")):
        send(
            api,
            model,
            [1000] * 200,
            version=version,
            device_type=device_type,
            installation=installation(),
        )
    api.delete("/v1/telemetry", params={"model": model, "device_type": "junk"}).raise_for_status()
    api.delete(f"/v1/models/{model}/versions/2").raise_for_status()
    assert [(each["version"], each["device_type"]) for each in summary(api, model)] == [(1, "real")]
    keep_house(server.backend, seconds_later=0)
    assert rows(server, Series, Vote) == [1, 1]

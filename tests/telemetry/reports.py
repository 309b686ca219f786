"""Batches as devices send them, and ways to read them back."""

import uuid

from scralign_service.telemetry.housekeeping import apply_changes, roll_ups
from scralign_service.telemetry.intake import Writer
from scralign_service.telemetry.retention import overdue_changes
from scralign_service.telemetry.windows import unix_now
from tests.support.server_fixtures import telemetry_batch


def installation():
    return uuid.uuid4().hex


def durations(*durations_ns):
    return telemetry_batch("", durations_ns)["frame"]


def send(api, model, durations_ns, age=0, **fields):
    """From a device whose clock is decades slow. Without durations, the batch has no frame."""
    batch = telemetry_batch(model, durations_ns, recorded_at=5, **fields)
    if not len(durations_ns):
        del batch["frame"]
    headers = {"Scralign-Sent-At": str(5 + age)}
    api.post("/v1/telemetry", json=batch, headers=headers).raise_for_status()
    return batch


def read(api, route, model, **filters):
    response = api.get(f"/v1/telemetry/{route}", params={"model": model, **filters})
    return response.raise_for_status().json()


def summary(api, model, **filters):
    return read(api, "summary", model, **filters)["groups"]


def frames_by_type(api, model, **filters):
    return {group["device_type"]: group["frames"] for group in summary(api, model, **filters)}


def keep_house(backend, seconds_later=None):
    """What the service does by itself, but now. Retention runs only if a time is given."""
    with Writer(backend) as writer:
        apply_changes(backend, writer, roll_ups(backend))
        if seconds_later is not None:
            apply_changes(backend, writer, overdue_changes(backend, unix_now() + seconds_later))

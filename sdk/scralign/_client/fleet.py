"""The client's view of what devices have reported."""

from scralign._connection import Connection, Json, without_none


class Fleet:
    _connection: Connection

    def telemetry_summary(
        self, model: str | None = None, *, window: str | None = None
    ) -> list[Json]:
        """Frames, FPS and percentiles for each version and device type.

        `window` is hour, day, week, month or year; by default all time.
        """
        return self._connection.get_all(
            "/v1/telemetry/summary", "groups", model=model, window=window
        )

    def slowest_devices(self, model: str, *, window: str | None = None) -> list[Json]:
        path = "/v1/telemetry/devices"
        return self._connection.get_all(path, "devices", model=model, window=window)

    def outliers(self, model: str, *, window: str | None = None) -> list[Json]:
        """Up to 1,000 devices that see no faces, are far slower than their peers, or are hot."""
        path = "/v1/telemetry/outliers"
        return self._connection.get_all(path, "devices", model=model, window=window, limit="1000")

    def flags(self, model: str) -> list[Json]:
        """The versions that do worse than their predecessors, by device type."""
        return self._connection.get_all("/v1/telemetry/flags", "flags", model=model)

    def failures(self, model: str) -> list[Json]:
        """How often devices could not download, load or swap in each version."""
        return self._connection.get_all("/v1/telemetry/failures", "failures", model=model)

    def erase_telemetry(
        self, model: str, *, version: int | None = None, device_type: str | None = None
    ) -> None:
        """All of a model's, or that of one version or device type."""
        self._connection.delete(
            "/v1/telemetry", model=model, version=version, device_type=device_type
        )

    def dashboard_link(self) -> str:
        """A link that opens the dashboard, and nothing else, for 24 hours."""
        link = self._connection.send("POST", "/v1/dashboard/links")
        return f"{self._connection.url}{link['path']}"

    def phone_link(self, reference: str, *, address: str | None = None) -> Json:
        """Its "url" runs "name" or "name@channel" in a phone's browser, for an hour.

        With `address`, one of the service machine's own, the link uses a temporary HTTPS port.
        """
        model, _, channel = reference.partition("@")
        request = {"model": model, "channel": channel or None, "address": address}
        return self._connection.send("POST", "/v1/phone-links", without_none(request))

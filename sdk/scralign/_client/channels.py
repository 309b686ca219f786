"""The client's channels, which say what devices run."""

from scralign._connection import Connection, Json
from scralign._protocol import STABLE_CHANNEL
from scralign._references import checked_name, model_path


class Channels:
    _connection: Connection

    def channels(self, model: str) -> list[Json]:
        return self._connection.get_all(f"{model_path(model)}/channels", "channels")

    def promote(
        self,
        model: str,
        version: int,
        channel: str = STABLE_CHANNEL,
        *,
        percent: int = 100,
        halt_on_regression: bool | None = None,
        force: bool = False,
        reason: str = "",
    ) -> Json:
        """Point a channel at a version, for all devices or for a stable `percent` of them.

        `halt_on_regression` says whether the service ends the roll-out if it flags the version.
        One that was halted, or was evaluated as clearly worse, is refused without `force`.
        """
        request: Json = {"version": version, "percent": percent, "reason": reason}
        if halt_on_regression is not None:
            request["halt_on_regression"] = halt_on_regression
        if force:
            request["force"] = True
        return self._connection.send("PUT", _path(model, channel), request)

    def roll_back(
        self,
        model: str,
        channel: str = STABLE_CHANNEL,
        *,
        from_version: int | None = None,
        reason: str = "",
    ) -> Json:
        """End the roll-out under way or else go one step back. Never repeated by itself.

        With `from_version` it is refused if the channel has moved on, so it is safe to repeat.
        """
        request = {"from_version": from_version, "reason": reason}
        return self._connection.send("POST", f"{_path(model, channel)}/rollback", request)

    def channel_history(self, model: str, channel: str = STABLE_CHANNEL) -> list[Json]:
        """The newest change first."""
        return self._connection.get_all(f"{_path(model, channel)}/history", "history")

    def delete_channel(self, model: str, channel: str) -> None:
        self._connection.delete(_path(model, channel))


def _path(model: str, channel: str) -> str:
    return f"{model_path(model)}/channels/{checked_name('channel', channel)}"

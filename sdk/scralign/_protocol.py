"""What the client and the service must agree on."""

from typing import TYPE_CHECKING

from scralign import _runtime

if TYPE_CHECKING:
    from scralign import _runtime_client as protocol
else:
    from scralign._runtime import client as protocol

__all__ = ["protocol"]

# Names of models, data sets and tokens. They appear in URLs and in the names of cached files.
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
# A channel starts with a letter, so that `face@3` is always a version.
CHANNEL_PATTERN = r"[A-Za-z][A-Za-z0-9._-]{0,63}"
SHA256_PATTERN = r"[0-9a-f]{64}"
# A bearer token travels in a header: printable ASCII without spaces.
TOKEN_PATTERN = r"[!-~]+"

STABLE_CHANNEL = "stable"
LATEST_CHANNEL = "latest"
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
MAX_MODEL_BYTES = _runtime.MAX_MODEL_BYTES
MAX_LABEL_LENGTH = 64
INSTALLATION_PATTERN = r"[0-9a-f]{32}"
# The device's clock, in Unix seconds, as it posts a batch. With it a wrong clock cancels out.
SENT_AT_HEADER = "Scralign-Sent-At"

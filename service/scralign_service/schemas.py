"""Field types and base classes that the features' requests and responses share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from scralign._protocol import CHANNEL_PATTERN, NAME_PATTERN

Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
ChannelName = Annotated[str, StringConstraints(pattern=f"^{CHANNEL_PATTERN}$")]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class View(BaseModel):
    """A response, filled from the attributes of a table's row."""

    model_config = ConfigDict(from_attributes=True)

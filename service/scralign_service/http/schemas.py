"""Field types and base classes that the features' requests and responses share."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from scralign._protocol import CHANNEL_PATTERN, NAME_PATTERN

Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
ChannelName = Annotated[str, StringConstraints(pattern=f"^{CHANNEL_PATTERN}$")]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]
# Bounded, since a time at either end of the calendar overflows on its way to UTC.
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class View(BaseModel):
    """A response, filled from the attributes of a table's row."""

    model_config = ConfigDict(from_attributes=True)

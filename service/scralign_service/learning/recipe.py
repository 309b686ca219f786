"""A training request, the same from the command line and over REST."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from scralign_service.learning.presets import PRESETS, PresetName
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings


def describe_problems(error: ValidationError, *parents: str) -> str:
    return "; ".join(
        ": ".join(
            filter(
                None,
                [
                    ".".join(map(str, (*parents, *problem["loc"]))),
                    problem["msg"].removeprefix("Value error, "),
                ],
            )
        )
        for problem in error.errors()
    )


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    preset: PresetName = "default"
    seed: int = Field(0, ge=0, lt=2**63)
    settings: dict[str, Any] = {}
    """Each replaces the preset's setting of that name."""
    scheme: Scheme | None = None

    def resolved_settings(self) -> Settings:
        return Settings.model_validate(PRESETS[self.preset].model_dump() | self.settings)

    @model_validator(mode="after")
    def _settings_are_valid(self) -> Self:
        try:
            self.resolved_settings()
        except ValidationError as error:
            raise ValueError(describe_problems(error, "settings")) from None
        return self

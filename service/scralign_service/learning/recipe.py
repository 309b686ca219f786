"""A training request, the same from the command line and over REST."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from scralign_service.learning.errors import DataError, describe_fields
from scralign_service.learning.presets import PRESETS, PresetName
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    preset: PresetName = "default"
    seed: int = Field(default=0, ge=0, lt=2**63)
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
            raise ValueError(describe_fields(error.errors(), "settings")) from None
        return self


def parse_recipe(fields: dict[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise DataError(describe_fields(error.errors())) from None

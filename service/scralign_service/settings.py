"""The service's settings. Each can be set by an environment variable, SCRALIGN_ and its name."""

import re
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from scralign._protocol import LOOPBACK_HOSTS, TOKEN_PATTERN

MIN_EXPOSED_TOKEN_LENGTH = 16


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCRALIGN_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("scralign"))
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    admin_token: SecretStr | None = None

    max_upload_bytes: PositiveInt = 4 * 2**30
    max_unpacked_bytes: PositiveInt = 8 * 2**30
    max_archive_entries: PositiveInt = 200_000
    max_unfinished_jobs: PositiveInt = 100
    max_label_sets: PositiveInt = 500
    max_device_requests_per_minute: PositiveInt = 120_000

    @field_validator("admin_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(TOKEN_PATTERN, token.get_secret_value()):
            raise ValueError("must be printable ASCII without spaces")
        return token

    @model_validator(mode="after")
    def _exposed_token_is_long(self) -> Self:
        exposed = self.host not in LOOPBACK_HOSTS
        if exposed and self.admin_token and len(self.admin_token) < MIN_EXPOSED_TOKEN_LENGTH:
            raise ValueError(
                f"to listen on {self.host}, SCRALIGN_ADMIN_TOKEN needs at least "
                f"{MIN_EXPOSED_TOKEN_LENGTH} characters"
            )
        return self

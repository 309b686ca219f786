"""The service's settings. Each can be set by an environment variable, SCRALIGN_ and its name."""

import base64
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from scralign._protocol import LOOPBACK_HOSTS, TOKEN_PATTERN
from scralign_service.errors import StartupError
from scralign_service.http.origins import Origin
from scralign_service.learning.errors import describe_fields

MIN_EXPOSED_TOKEN_LENGTH = 16


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCRALIGN_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("scralign"))
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    # For the temporary HTTPS ports of phone links. 0 picks a free one.
    phone_port: int = Field(default=0, ge=0, le=65535)
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    admin_token: SecretStr | None = None
    signing_key: SecretStr | None = None
    # Pages of these origins may call the REST routes with any token.
    allowed_origins: Annotated[tuple[Origin, ...], NoDecode] = ()
    # A load balancer must be the one to close an idle connection, and some wait ten minutes.
    keep_alive_seconds: PositiveInt = 620
    client_timeout_seconds: PositiveFloat = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    database_url: SecretStr | None = None
    storage_url: Annotated[str, StringConstraints(pattern=r"^s3://[^/@]+(/.*)?$")] | None = None
    s3_endpoint: Annotated[str, StringConstraints(pattern=r"^https?://[^@\s]+$")] | None = None
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None

    run_worker: bool = True
    worker_concurrency: PositiveInt = 1
    max_running_jobs: PositiveInt | None = None
    worker_timeout_seconds: PositiveFloat = 30
    job_stall_seconds: PositiveFloat = 600

    max_connections: PositiveInt = 2048
    max_upload_bytes: PositiveInt = 4 * 2**30
    max_unpacked_bytes: PositiveInt = 8 * 2**30
    max_check_memory_bytes: PositiveInt = 4 * 2**30
    max_archive_entries: PositiveInt = 200_000
    max_unfinished_jobs: PositiveInt = 100
    max_label_sets: PositiveInt = 500
    max_devices: PositiveInt = 250_000
    max_device_requests_per_minute: PositiveInt = 120_000

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _split_at_commas(cls, origins: object) -> object:
        return origins.replace(",", " ").split() if isinstance(origins, str) else origins

    @field_validator("admin_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(TOKEN_PATTERN, token.get_secret_value()):
            raise ValueError("must be printable ASCII without spaces")
        return token

    @field_validator("signing_key")
    @classmethod
    def _is_a_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(base64.b64decode(key.get_secret_value(), validate=True)) != 32:
            raise ValueError("must be 32 bytes in base64, as `openssl rand -base64 32` gives")
        return key

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not re.match(
            r"postgres(ql)?(\+psycopg)?://", url.get_secret_value()
        ):
            raise ValueError("must start with postgresql://; leave it unset for SQLite")
        return url

    @model_validator(mode="after")
    def _exposed_token_is_long(self) -> Self:
        exposed = self.host not in LOOPBACK_HOSTS
        if exposed and self.admin_token and len(self.admin_token) < MIN_EXPOSED_TOKEN_LENGTH:
            raise ValueError(
                f"to listen on {self.host}, SCRALIGN_ADMIN_TOKEN needs at least "
                f"{MIN_EXPOSED_TOKEN_LENGTH} characters"
            )
        return self

    @model_validator(mode="after")
    def _nothing_is_half_set(self) -> Self:
        for given, needed in (
            ("tls_cert", "tls_key"),
            ("tls_key", "tls_cert"),
            ("s3_endpoint", "storage_url"),
            ("s3_access_key_id", "s3_secret_access_key"),
            ("s3_secret_access_key", "s3_access_key_id"),
        ):
            if getattr(self, given) and not getattr(self, needed):
                raise ValueError(f"{given} is set, so {needed} must be set too")
        return self


def load_settings(**options: Any) -> Settings:
    """The environment's settings, under those of a command's options that were given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise StartupError(describe_fields(error.errors())) from None

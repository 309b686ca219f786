"""The admin token: the one in the settings, or else one generated at the first start."""

import secrets
import tempfile
from pathlib import Path

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store.storage import sync


def new_secret() -> str:
    return secrets.token_hex(32)


def admin_token_file(settings: Settings) -> Path:
    return settings.data_dir / "admin-token"


def load_admin_token(settings: Settings) -> str:
    if settings.admin_token:
        return settings.admin_token.get_secret_value()
    if settings.database_url:
        raise StartupError(
            "with SCRALIGN_DATABASE_URL, set SCRALIGN_ADMIN_TOKEN too, so that every API process "
            "has the same one; `openssl rand -hex 32` makes one"
        )
    file = admin_token_file(settings)
    if not file.exists():
        # A temporary file is private from its creation.
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            draft.write(new_secret())
        sync(Path(draft.name))
        Path(draft.name).replace(file)
    if token := file.read_text().strip():
        return token
    raise StartupError(f"{file}: is empty; delete it to have a new token generated")

"""The admin token: the one in the settings, or else one generated at the first start."""

import secrets
import tempfile
from pathlib import Path

from scralign_service.errors import StartupError
from scralign_service.settings import Settings


def new_secret() -> str:
    return secrets.token_hex(32)


def admin_token_file(settings: Settings) -> Path:
    return settings.data_dir / "admin-token"


def load_admin_token(settings: Settings) -> str:
    if settings.admin_token:
        return settings.admin_token.get_secret_value()
    file = admin_token_file(settings)
    if not file.exists():
        # A temporary file is private from its creation.
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            draft.write(new_secret())
        Path(draft.name).replace(file)
    if token := file.read_text().strip():
        return token
    raise StartupError(f"{file}: is empty; delete it to have a new token generated")

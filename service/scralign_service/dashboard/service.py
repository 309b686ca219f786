from datetime import timedelta

from sqlalchemy.orm import Session

from scralign_service.auth.service import create_token
from scralign_service.auth.tables import Scope
from scralign_service.dashboard.schemas import LinkView
from scralign_service.store.database import now

PAGE_PATH = "/dashboard"
LINK_LIFETIME = timedelta(hours=24)


def create_link(session: Session) -> LinkView:
    """A link whose key opens the dashboard and nothing else."""
    expires_at = now() + LINK_LIFETIME
    key = create_token(session, "dashboard-link", Scope.DASHBOARD, expires_at).token
    return LinkView(path=f"{PAGE_PATH}?key={key}", expires_at=expires_at)

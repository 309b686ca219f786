from datetime import datetime

from scralign_service.http.schemas import View


class LinkView(View):
    path: str
    expires_at: datetime

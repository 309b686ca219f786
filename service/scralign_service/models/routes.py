from fastapi import APIRouter

from scralign_service.background import every
from scralign_service.models import channel_routes, version_routes
from scralign_service.models.purging import purge_files
from scralign_service.store.orphans import remove_orphans

router = APIRouter(lifespan=every(600, purge_files, remove_orphans))
router.include_router(channel_routes.router)
router.include_router(version_routes.router)

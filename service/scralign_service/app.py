"""The HTTP application: the features' routes, put together."""

from fastapi import FastAPI

import scralign
from scralign_service.auth import routes as auth
from scralign_service.auth.service import Gate
from scralign_service.backend import Backend
from scralign_service.body_limit import BodyLimit
from scralign_service.dashboard import routes as dashboard
from scralign_service.datasets import routes as datasets
from scralign_service.jobs import routes as jobs
from scralign_service.jobs.worker import Worker
from scralign_service.models import routes as models
from scralign_service.problems import install_problem_renderer
from scralign_service.telemetry import routes as telemetry


def create_app(backend: Backend, worker: Worker) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN; /openapi.json stays.
    app = FastAPI(title="scralign", version=scralign.__version__, docs_url=None, redoc_url=None)
    app.state.backend = backend
    app.state.worker = worker
    app.state.gate = Gate(backend.settings)
    app.add_middleware(BodyLimit)
    install_problem_renderer(app)
    for feature in (auth, dashboard, datasets, jobs, models, telemetry):
        app.include_router(feature.router)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app

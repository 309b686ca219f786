"""The HTTP application: the features' routes, put together."""

import asyncio

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import scralign
from scralign_service.auth import routes as auth
from scralign_service.auth.cors import Cors
from scralign_service.auth.gate import Gate
from scralign_service.dashboard import routes as dashboard
from scralign_service.datasets import routes as datasets
from scralign_service.http import operations
from scralign_service.http.body_limit import BodyLimit
from scralign_service.http.observing import Observer
from scralign_service.http.problems import DOCUMENTED_RESPONSES, install_problem_renderer
from scralign_service.jobs import routes as jobs
from scralign_service.models import routes as models
from scralign_service.models.signing import load_signer
from scralign_service.phone import routes as phone
from scralign_service.store.backend import Backend
from scralign_service.store.database import MAX_CONNECTIONS
from scralign_service.telemetry import routes as telemetry


def create_app(backend: Backend) -> FastAPI:
    # FastAPI's own documentation page loads its scripts from a CDN.
    app = FastAPIOffline(
        title="scralign",
        version=scralign.__version__,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses=DOCUMENTED_RESPONSES,
    )
    app.state.backend = backend
    app.state.gate = Gate(backend)
    app.state.signer = load_signer(backend)
    app.state.transaction_turns = asyncio.Semaphore(MAX_CONNECTIONS // 2)
    app.add_middleware(BodyLimit)
    app.add_middleware(Cors, app.state.gate, backend.settings.allowed_origins)
    app.add_middleware(Observer)
    install_problem_renderer(app)
    # Routes are tried in order, so the busiest come first.
    for feature in (telemetry, models, operations, auth, datasets, jobs, dashboard, phone):
        app.include_router(feature.router)
    return app

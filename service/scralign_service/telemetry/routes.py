from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from scralign._protocol import SENT_AT_HEADER
from scralign_service.auth.permissions import Admin, AdminOrDevice, Reader
from scralign_service.errors import MissingError
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models.versions import get_model
from scralign_service.store.reserve import make_room
from scralign_service.telemetry import devices, export, housekeeping
from scralign_service.telemetry.flags import find_flags
from scralign_service.telemetry.intake import Intake
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.recording import BatchOutcome
from scralign_service.telemetry.retention import erasure
from scralign_service.telemetry.schemas import (
    Batch,
    BatchResult,
    DeviceHistory,
    DeviceList,
    DeviceSelection,
    FailureList,
    FlagList,
    Installation,
    Label,
    Selection,
    SplitSelection,
    Summary,
    Timeline,
)
from scralign_service.telemetry.screening import screen
from scralign_service.telemetry.windows import unix_now

router = APIRouter(prefix="/v1/telemetry", tags=["telemetry"], lifespan=housekeeping.lifespan)

Selected = Annotated[Selection, Query()]
SentAt = Annotated[
    float | None, Header(alias=SENT_AT_HEADER, description="The device's clock, in Unix seconds.")
]


@router.post("")
async def post_batch(
    caller: AdminOrDevice, request: Request, body: Batch, sent_at: SentAt = None
) -> BatchResult:
    """Answers once the batch is stored, and from then on it shows in every query.

    A repeat of it counts nothing. An unknown version gets 404.
    """
    caller.require_model(body.model)
    intake: Intake = request.app.state.intake
    outcome = await intake.store(screen(body, sent_at, unix_now()))
    if outcome == BatchOutcome.NO_SUCH_VERSION:
        raise MissingError(f"the model {body.model!r} has no version {body.version}")
    return BatchResult(duplicate=outcome == BatchOutcome.DUPLICATE)


@router.get("/summary")
def get_summary(_: Reader, session: Transaction, selection: Selected) -> Summary:
    """The figures of each version and device type."""
    return Summary(groups=Report(session, selection).groups)


@router.get("/summary.csv", response_class=export.CsvResponse)
def export_summary(_: Reader, session: Transaction, selection: Selected) -> Response:
    return export.summary_csv(Report(session, selection).groups)


@router.get("/timeline")
def get_timeline(
    _: Reader, session: Transaction, selection: Annotated[SplitSelection, Query()]
) -> Timeline:
    """The figures in each slot, for 8 lines: the newest versions, or else the most devices."""
    return Report(session, selection).timeline(selection.split)


@router.get("/failures")
def list_failures(_: Reader, session: Transaction, selection: Selected) -> FailureList:
    """How many devices dropped each version, and why."""
    return FailureList(failures=Report(session, selection).failures())


@router.get("/flags")
def list_flags(_: Reader, session: Transaction, model: Name | None = None) -> FlagList:
    """The versions that do worse than their predecessors, by their devices' votes."""
    return FlagList(flags=find_flags(session, model))


@router.get("/devices")
def list_devices(
    _: Reader, session: Transaction, selection: Annotated[DeviceSelection, Query()]
) -> DeviceList:
    """The number of active devices, and the slowest in their latest hour of use."""
    return devices.slowest_devices(Report(session, selection), selection.limit)


@router.get("/outliers")
def list_outliers(
    _: Reader, session: Transaction, selection: Annotated[DeviceSelection, Query()]
) -> DeviceList:
    """The devices that stand out, with their `concerns`.

    `no_faces`: none in their last 5,000 frames. `slow`: half the speed of two or more others of
    their type and version. `hot`: a thermal state of `serious` or `critical`.
    """
    return devices.outliers(Report(session, selection), selection.limit)


@router.get("/devices/{installation}")
def get_device(
    _: Reader, session: Transaction, installation: Installation, model: Name
) -> DeviceHistory:
    """One device, with its usage periods (`spells`) of up to an hour on one version."""
    return devices.device_history(session, model, installation)


@router.delete("", status_code=HTTPStatus.NO_CONTENT)
def erase(
    _: Admin,
    request: Request,
    backend: CurrentBackend,
    model: Name,
    version: VersionNumber | None = None,
    device_type: Label | None = None,
) -> None:
    """Erase a model's telemetry, or that of one version or device type."""
    make_room(backend.settings.data_dir)
    selection = Selection(model=model, version=version, device_type=device_type, unoptimised=True)
    with backend.sessions() as session:
        get_model(session, model)
    for change in erasure(backend, selection):
        request.app.state.telemetry_writer.transact(change).result()

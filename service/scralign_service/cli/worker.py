"""`scralign worker`: one process that runs a worker until it is told to stop."""

import signal
import time
from contextlib import suppress

from scralign_service.jobs.worker import Worker
from scralign_service.logs import configure_logging
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend


def run_worker(settings: Settings) -> None:
    configure_logging(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_backend(settings) as backend, Worker(backend) as worker:
        print(f"Worker:      {worker.name}", flush=True)
        while True:
            time.sleep(1)

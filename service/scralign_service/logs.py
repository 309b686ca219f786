"""One JSON object for each line of the log, on standard error."""

import logging
import sys

import structlog

from scralign_service.settings import Settings


def announce(lines: str) -> None:
    """In one write. Unbuffered, `print` makes two, and a log record can come between them."""
    sys.stdout.write(f"{lines}\n")
    sys.stdout.flush()


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper(fmt="iso", key="time"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.format_exc_info,
            ],
            processor=structlog.processors.JSONRenderer(),
        )
    )
    # Libraries stay at warnings: below that they log queries and addresses.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("scralign_service").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)

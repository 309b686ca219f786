"""How long the dashboard's pages and queries take over 30 days of a simulated fleet."""

import argparse
import os
import statistics
import time

import httpx
from sqlalchemy import text

from benchmarks import simulated_fleet as fleet
from benchmarks.report import Target, print_table, print_targets

DEVICES = 10_000
REPEATS = 5
_OF_MODEL = f"model={fleet.MODEL}"
_MONTH = f"{_OF_MODEL}&window=month"
QUERIES = {
    "Fleet page, 30 days": f"/dashboard?{_MONTH}",
    "Fleet page, 7 days": f"/dashboard?{_OF_MODEL}&window=week",
    "Fleet page, 24 hours": f"/dashboard?{_OF_MODEL}&window=day",
    "Fleet page, 1 hour": f"/dashboard?{_OF_MODEL}&window=hour",
    "Fleet page, one device type": f"/dashboard?{_MONTH}&device_type=Type+1",
    "Device page": f"/dashboard/devices/{fleet.MODEL}/{fleet.installation(0)}",
    "Models page": f"/dashboard/models?{_OF_MODEL}",
    "Version page": f"/dashboard/models/{fleet.MODEL}/{fleet.VERSIONS}",
    "Summary as CSV": f"/dashboard/summary.csv?{_MONTH}",
    "Timeline as CSV": f"/dashboard/timeline.csv?{_MONTH}",
    "REST summary": f"/v1/telemetry/summary?{_MONTH}",
    "REST timeline": f"/v1/telemetry/timeline?{_MONTH}",
    "REST slowest devices": f"/v1/telemetry/devices?{_MONTH}",
    "REST outliers": f"/v1/telemetry/outliers?{_MONTH}",
    "REST flags": f"/v1/telemetry/flags?{_OF_MODEL}",
}


def median_ms(http: httpx.Client, address: str) -> float:
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        http.get(address).raise_for_status()
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def measure(database: str) -> dict[int, list[float]]:
    times = {}
    with fleet.fleet_service(database) as (service, backend), service.http() as http:
        http.post("/dashboard/login", data={"token": service.token})
        for devices in (DEVICES, 10 * DEVICES):
            fleet.store_history(backend, devices)
            if devices == DEVICES:
                fleet.store_usage_periods(backend)
            if database == "PostgreSQL":  # as it would have, had the rows come in over 30 days
                with backend.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as db:
                    db.execute(text("VACUUM ANALYZE"))
            os.sync()
            assert http.get(QUERIES["REST slowest devices"]).json()["active"] == devices
            times[devices] = [median_ms(http, address) for address in QUERIES.values()]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    fleet.database_option(parser)
    only = parser.parse_args().database
    results = {database: measure(database) for database in ([only] if only else fleet.DATABASES)}
    columns = {
        f"{database}, {devices:,}": column
        for database, times in results.items()
        for devices, column in times.items()
    }
    rows = zip(QUERIES, *([round(ms) for ms in each] for each in columns.values()), strict=True)
    print_table(f"Milliseconds over HTTP, the median of {REPEATS}", ("", *columns), rows)
    print_targets(
        [
            Target(f"{database}: the slowest query, ms", max(times[DEVICES]), "under", 200)
            for database, times in results.items()
        ]
    )


if __name__ == "__main__":
    main()

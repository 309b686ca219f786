"""Kills the API, workers, backups and restores at random, while clients keep writing.

It then looks for anything acknowledged that is lost or doubled, and for orphaned files.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from benchmarks.report import print_table
from benchmarks.soak.run import Soak, Stores
from tests.support.stores import S3, PostgreSQL, running


def _cluster(stack: ExitStack) -> Callable[[], Stores]:
    postgresql, s3 = (stack.enter_context(running(each)) for each in (PostgreSQL, S3))
    return lambda: {"database_url": postgresql.new_database(), **s3.settings()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cluster", action="store_true", help="on PostgreSQL and SeaweedFS")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="scralign-soak-"))
    print(f"The data and the log are in {folder}, and stay there after a failure.", flush=True)
    with ExitStack() as stack:
        soak = Soak(folder, _cluster(stack) if options.cluster else dict, options.seed)
        stack.callback(soak.stop)
        soak.start()
        for count in range(1, options.kills + 1):
            soak.kill_one()
            if count % 10 == 0:
                print(f"{count} kills, {len(soak.faults)} faults", flush=True)
        soak.finish()
        soak.check()
    done = vars(soak.workload.acknowledged)
    counts = {f"acknowledged {name}": len(requests) for name, requests in done.items()}
    counts |= {**soak.counts, "answers lost to kills": soak.workload.lost_answers}
    print_table("Soak", ("", "count"), [*sorted(counts.items()), ("faults", len(soak.faults))])
    if faults := [*soak.faults, *map(repr, soak.workload.errors)]:
        raise SystemExit("\n".join(faults))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

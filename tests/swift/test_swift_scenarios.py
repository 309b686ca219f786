from contextlib import suppress

from tests.sdk.scenarios import each_scenario, play
from tests.swift.outside_package import SwiftError, run_frames

ENDINGS = {
    "unreachable": "outage",
    "integrity": "untrusted",
    "access": "denied",
    "notFound": "not found",
    "model": "bad model",
}


class SwiftDevice:
    def __init__(self, connect):
        self.connect, self.app = connect, None

    def start(self, reference, token, public_key):
        self.stop()
        self.app, self.reference = self.connect(token=token, public_key=public_key), reference
        try:
            return self.app.aligner(reference)
        except SwiftError as error:
            return ENDINGS[str(error).partition(":")[0]]

    def update(self):
        with suppress(SwiftError):
            self.app.update()
        return self.app.version(self.reference)

    def work(self, frame_count):
        run_frames(self.app, frame_count)
        with suppress(SwiftError):
            self.app.flush()

    def stop(self):
        if self.app:
            self.app.close()
            self.app.kill()


@each_scenario
def test_swift(steps, connect, relay, server):
    play(steps, SwiftDevice(connect), relay, server)

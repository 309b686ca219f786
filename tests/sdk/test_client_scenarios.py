from contextlib import suppress

import scralign
from tests.sdk.devices import run_frames
from tests.sdk.scenarios import each_scenario, play

ENDINGS = {
    scralign.UnreachableError: "outage",
    scralign.IntegrityError: "untrusted",
    scralign.AccessError: "denied",
    scralign.NotFoundError: "not found",
    scralign.ModelError: "bad model",
}


class PythonDevice:
    def __init__(self, relay):
        self.relay, self.client = relay, None

    def start(self, reference, token, public_key):
        self.stop()
        self.client = self.relay.client(token, public_key=public_key, device_name="Lobby é")
        self.reference = reference
        try:
            self.aligner = self.client.aligner(reference)
        except scralign.ScralignError as error:
            return ENDINGS[type(error)]
        return self.aligner.version

    def update(self):
        with suppress(scralign.ServiceError):
            self.client.aligner(self.reference)
        return self.aligner.version

    def work(self, frame_count):
        run_frames(self.aligner, frame_count)
        with suppress(scralign.ServiceError):
            self.client.flush()

    def stop(self):
        if self.client:
            self.client.close()


@each_scenario
def test_python(steps, relay, server):
    play(steps, PythonDevice(relay), relay, server)

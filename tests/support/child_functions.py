"""For a child process to call. It imports this module, which therefore imports little."""

import os


def process_id(_report):
    return os.getpid()


def die(_report, signal_number):
    os.kill(os.getpid(), signal_number)


def allocate(_report, size_bytes):
    return len(bytes(size_bytes))

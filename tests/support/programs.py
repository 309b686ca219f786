"""Tools and data that a developer's machine may lack, but CI may not."""

import os
import shutil

import pytest


def absent(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is absent")


def needs(program):
    return shutil.which(program) or absent(program)

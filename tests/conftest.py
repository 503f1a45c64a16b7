import json

import matplotlib
import pytest
from hypothesis import settings
from server import Server

from seplimit.cli.main import main

matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture
def run_command(capsys):
    """Run `seplimit ... --json` and return the parsed result."""

    def run(*arguments):
        status = main([*map(str, arguments), "--json", "--threads=1"])
        output = capsys.readouterr()
        assert status == 0, output.err
        return json.loads(output.out)

    return run


@pytest.fixture
def run_failing_command(capsys):
    """Run `seplimit ...`, which must fail in one line, and return that line."""

    def run(*arguments):
        assert main([*map(str, arguments)]) == 1
        output = capsys.readouterr()
        [line] = output.err.splitlines()
        assert not output.out
        return line

    return run


@pytest.fixture
def server():
    with Server() as running_server:
        yield running_server

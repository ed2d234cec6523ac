"""Every test here runs against each of the command's three places."""

import pytest

from cli.command import COMMAND, PLACES


@pytest.fixture(autouse=True, params=PLACES)
def place(request):
    before, COMMAND[:] = list(COMMAND), PLACES[request.param]
    yield request.param
    COMMAND[:] = before

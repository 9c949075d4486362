import os
import sys

import pytest

from lib.suites import MODULES, get_suite
from lib.suites.libero.exported import NotExported, export_folder
from tests.paid import lab  # noqa: F401

# `make test` exports a few of LIBERO's starts to this folder, apart from the user's own export.
os.environ.setdefault("ASTRA_LIBERO", os.path.join(sys.prefix, "libero"))  # noqa: PTH118
HAS_LIBERO = export_folder().exists()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip the tests that need LIBERO where it is not installed. Where it is, a missing start fails them."""
    try:
        return (yield)
    except NotExported:
        if HAS_LIBERO:
            raise
        pytest.skip("LIBERO is not installed: `make test` installs it.")


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch):
    """No test may ever reach a paid server, whatever the developer's shell holds."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def slider(monkeypatch):
    monkeypatch.setitem(MODULES, "slider", "tests.slider")
    return get_suite("slider")

import os
import sys

import pytest

from lib.policies.pixel_policy import PIXELS
from lib.study import policy_settings
from lib.suites import MODULES, get_suite
from lib.suites.libero.exported import NotExported, export_folder
from tests.paid import lab  # noqa: F401

# `make test` exports a few of LIBERO's starts to this folder, apart from the user's own export.
os.environ.setdefault("ASTRA_LIBERO", os.path.join(sys.prefix, "libero"))  # noqa: PTH118
HAS_LIBERO = export_folder().exists()
# No test downloads a robot. One that is in MENAGERIE_ROOT or was downloaded before is still found.
os.environ["MENAGERIE_BASE_URL"] = "file:///no-downloads-in-tests"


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


@pytest.fixture(scope="session", autouse=True)
def quick_default_policy():
    """Where a test names no policy, it gets the default one's controller, which is told the state.

    Rendering three cameras for each proposal would make most tests ten times as slow. tests/policies and the
    notebooks run the real default.
    """
    shipped = policy_settings._shipped

    def told_the_state(name, suite, seeds):
        return shipped(name or next(iter(suite.policies), "").removesuffix(PIXELS), suite, seeds)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(policy_settings, "_shipped", told_the_state)
        yield


@pytest.fixture
def slider(monkeypatch):
    monkeypatch.setitem(MODULES, "slider", "tests.slider")
    return get_suite("slider")

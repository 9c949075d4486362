import pytest

import lib


@pytest.fixture(autouse=True)
def no_renderer_check(monkeypatch):
    """The slider draws without OpenGL."""
    monkeypatch.setattr("lib.sim.render.check_rendering", lambda: None)


@pytest.fixture
def review(slider, tmp_path):
    def review(**keywords):
        return lib.review(
            **{"suite": "slider", "tasks": "near", "conditions": "hybrid", "out": tmp_path} | keywords
        )

    return review

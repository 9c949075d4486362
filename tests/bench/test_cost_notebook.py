"""The paid path of notebooks/cost.ipynb, which its defaults never take, against the test server."""

import json
from pathlib import Path

import papermill
import pytest

from bench.patrol import answer_request
from lib.loopback import Server

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "cost.ipynb"


def test_one_cap_holds_for_both_contexts_over_restarts(tmp_path, monkeypatch):
    monkeypatch.setenv("ASTRA_SCRATCH", str(tmp_path))

    def execute(**parameters):
        parameters |= {
            "paid": "true",
            "base_url": server.base_url,
            "conditions": "direct",
            "max_decisions": 2,
        }
        parameters |= {"max_usd": "$1", "max_output_tokens": 300}
        papermill.execute_notebook(NOTEBOOK, tmp_path / "cost.ipynb", parameters, progress_bar=False)
        manifests = [
            json.loads(path.read_text()) for path in tmp_path.glob("data/runs/cost/model/*/run.json")
        ]
        return [manifest["requests"]["max_usd"] for manifest in manifests]

    with Server(answer_request, api_key=None) as server:
        assert sum(execute(seeds=[0])) == pytest.approx(1)
        assert len(server.log) == 4
        with pytest.raises(papermill.PapermillExecutionError, match="over_budget"):
            execute(seeds=list(range(20)))
    assert 0.3 < server.usd <= 1

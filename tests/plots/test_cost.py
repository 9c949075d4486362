import pandas as pd
import pytest

from lib.plots import cost


@pytest.mark.parametrize("conditions", [["direct"], ["direct", "hybrid"]])
def test_each_episode_has_its_own_line_in_its_conditions_panels(conditions):
    requests = pd.DataFrame(
        {"condition": condition, "context": context, "episode": seed, "input_tokens": tokens, "usd": 0.04}
        for condition in conditions
        for context in ("lean", "full")
        for seed in (0, 1)
        for tokens in (3000, 4000, 2000)
    )
    figure = cost.by_request(requests, "A script answered.")
    assert [len(axes.lines) for axes in figure.axes] == [4] * 2 * len(conditions)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 3000], [2, 4000], [3, 2000]]
    assert figure.get_supxlabel() == "A script answered."


def test_sources_keep_their_own_panels_on_one_scale():
    costs = pd.DataFrame(
        {"source": ["ours", "theirs"], "configuration": "Direct", "input_tokens": [1e4, 1e5]}
        | {"reread_usd": [0.01, 0.1], "new_usd": 0.02, "output_usd": 0.03}
    )
    ours, theirs = cost.by_kind(costs, "The loads differ.").axes
    assert ours.get_xlim() == theirs.get_xlim()
    assert [bar.get_x() for bar in theirs.patches] == pytest.approx([0, 0.1, 0.12])
    assert theirs.texts[0].get_text() == "$0.150, 100,000 tokens in"

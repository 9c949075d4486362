"""How pytest runs the notebooks under nbval."""

# nbval waits a fixed 5 s for a cell's last output, which a busy machine can miss. It has no option for that.
OUTPUT_WAIT_S = 300
# These start first and in this order, so that no worker is left alone with a long one at the end.
SLOWEST = (
    *("gripper", "video_to_scene", "mobile", "policy_fit", "dexterous", "humanoid", "failures"),
    *("interventions", "train_policy", "compare_models", "libero", "robustness", "cost", "locomotion"),
)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.output_timeout = max(item.output_timeout, OUTPUT_WAIT_S)
    places = {name: place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))

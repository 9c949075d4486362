"""What a task hides does not show at the start, and acting brings it into the packet."""

import itertools

import numpy as np
import pytest

from lib.core.packet import scene_text
from lib.suites.challenge import SUITE
from lib.suites.challenge.secrets import possible_rules
from tests.suites.challenge.staging import Bench, with_secret

HIDING = ("balance_the_bar", "search_under_covers", "find_the_heaviest", "infer_the_rule", "amended_tower")


def colour_at(bench, camera, name):
    """The pixel at which a camera sees an object's centre."""
    u, v = bench.world.camera(camera).project(bench.items[name].position_m).astype(int)
    return bench.world.render(camera)[v, u].astype(int)


@pytest.mark.parametrize("name", HIDING)
def test_the_first_packet_is_the_same_whatever_the_secret(name):
    first, second = (Bench(with_secret(name, variant)) for variant in (0, 1))
    assert first.scene.describe() != second.scene.describe()
    packets = [bench.episode.packet() for bench in (first, second)]
    assert len({(each.briefing.rules, each.briefing.task, scene_text(each)) for each in packets}) == 1
    for camera in SUITE.cameras:
        # A heavier object sinks a few microns deeper, which can move a pixel on its edge.
        change = np.abs(first.world.render(camera).astype(int) - second.world.render(camera)).max(axis=2)
        assert (change > 10).sum() < 10


def test_a_cube_shows_its_colour_once_its_cover_is_off():
    bench = Bench("search_under_covers")
    for cube, cover in zip(bench.scene.secret.cubes, bench.scene.secret.covers, strict=True):
        assert np.ptp(colour_at(bench, "left", cube)) < 25  # grey
        bench.stage(cover, (0.75, 0.5, -0.5))
    for cube in bench.scene.secret.cubes:
        rgb = np.array(bench.items[cube].prop.skins[0].paint)
        seen = colour_at(bench, "left", cube)
        assert seen @ rgb / np.linalg.norm(seen) / np.linalg.norm(rgb) > 0.97


def test_the_force_in_the_packet_is_the_weight_of_each_block_that_the_reference_has_felt():
    bench, read_n = Bench("find_the_heaviest"), {}

    def note_the_force():
        if (held := bench.world.truth().hand.held) and bench.world.truth().findings[held.name]:
            read_n.setdefault(held.name, -bench.episode.packet().observation["force"][2])
        return len(read_n) == 6

    bench.solve(until=note_the_force)
    weights_n = {name: 9.81 * bench.scene.props[name].mass_kg for name in bench.scene.secret.blocks}
    assert read_n == pytest.approx(weights_n, abs=0.11)


def test_no_two_blocks_are_closer_in_weight_than_the_force_reading_resolves():
    for seed in range(20):
        scene = SUITE.tasks["find_the_heaviest"].declaration(seed)
        assert 9.81 * np.diff(sorted(scene.props[name].mass_kg for name in scene.secret.blocks)).min() > 0.25


def test_the_lamp_answers_for_four_pieces_that_stand_alone():
    bench = Bench("infer_the_rule")
    rule = bench.scene.secret

    def lamp_for(*pieces):
        for piece, y_m in zip(pieces, (-0.02, 0.02), strict=False):
            bench.stand(piece, "pad", (0, y_m))
        bench.wait(5)
        red, green, _ = colour_at(bench, "right", "lamp")
        for piece in pieces:
            bench.stage(piece, bench.items.starts_m[piece])
        return "green" if green > red + 80 else "red" if red > green + 80 else "dark"

    refused = [name for name in rule.features if name not in rule.accepted]
    assert lamp_for() == lamp_for(refused[2], rule.accepted[2]) == "dark"
    assert [lamp_for(name) for name in (*rule.accepted[:2], *refused[:2])] == ["green"] * 2 + ["red"] * 2
    assert lamp_for(rule.accepted[3]) == lamp_for(refused[3]) == "dark"
    assert lamp_for(refused[0]) == "red"


def test_four_tries_tell_apart_every_rule_that_the_instruction_allows():
    features = SUITE.tasks["infer_the_rule"].declaration(0).secret.features
    words = ("blue", "yellow", "round", "square", "tall", "short", "dotted", "plain")
    secrets = [*itertools.combinations(words, 1), *itertools.combinations(words, 2)]
    allowed = {
        tuple(name for name, own in features.items() if sum(word in own for word in secret) == 1)
        for secret in secrets
    }
    allowed = {accepted for accepted in allowed if len(accepted) == 4}
    assert allowed == set(possible_rules(features))
    assert any(
        len({tuple(name in accepted for name in tried) for accepted in allowed}) == len(allowed) == 14
        for tried in itertools.combinations(features, 4)
    )


@pytest.mark.parametrize("seed", [100, 101])
def test_the_bar_tips_towards_its_weight_and_balances_only_over_it(seed):
    for off_m in (-0.008, -0.003, 0.003, 0.008):
        bench = Bench("balance_the_bar", seed)
        bar = bench.items["bar"]
        yaw_rad = bench.scene.objects["post"].yaw_rad
        along = np.array([np.cos(yaw_rad), np.sin(yaw_rad)])
        bench.stand("bar", "post", (off_m - bar.prop.centre_of_mass_x_m) * along, yaw_rad)
        if abs(off_m) < 0.005:
            assert bench.wait(40) == "success"
        else:
            assert bench.wait(40) is None
            assert bar.rotation[2, 0] * np.sign(off_m) < -0.05

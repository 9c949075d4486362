"""Hands as data, tested with a three-fingered LEAP that is made here as a user would make it."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from lib.core.errors import UsageError
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.suites import get_suite
from lib.suites.dexterous import LEAP, Fingertip, HandPair


def without_ring_finger(hand):
    def model():
        spec = hand.model()
        spec.delete(spec.body("rf_bs"))
        return spec

    def kept(values):
        return tuple(each for each, joint in zip(values, hand.joints, strict=True) if joint[:2] != "rf")

    grasps = {
        name: replace(grasp, open_rad=kept(grasp.open_rad), closed_rad=kept(grasp.closed_rad))
        for name, grasp in hand.grip.grasps.items()
    }
    links = {body: shape for body, shape in hand.grip.links.items() if body[:2] != "rf"}
    return replace(
        hand,
        name="three-fingered LEAP",
        model=model,
        joints=kept(hand.joints),
        fingertips={finger: tip for finger, tip in hand.fingertips.items() if finger != "ring"},
        reversed_joints=tuple(joint for joint in hand.reversed_joints if joint[:2] != "rf"),
        grip=replace(
            hand.grip, grasps=grasps, links=links, stiffness_nm_rad=kept(hand.grip.stiffness_nm_rad)
        ),
    )


THREE = HandPair(name="leap3", left=without_ring_finger(LEAP.left), right=without_ring_finger(LEAP.right))


def start(suite, robot):
    suite = get_suite(suite).with_robot(robot)
    return Episode(Setup(suite=suite, task=next(iter(suite.tasks.values())), seed=100, condition="direct"))


@pytest.mark.parametrize("suite", ["dexterous", "hanoi"])
def test_the_reference_does_a_task_with_another_hand(suite):
    episode = start(suite, THREE)
    while not episode.progress.end:
        episode.give_call(reference_for(episode.setup.suite)(episode.world.truth(), episode.packet()))
    assert episode.progress.end == "success"


def test_the_prompt_the_tools_and_the_packet_follow_the_hand_and_leave_the_default_alone():
    for robot, joints in ((THREE, 12), ("leap", 16)):
        episode = start("dexterous", robot)
        fields = {field.name: field for field in episode.setup.interface.fields}
        assert len(fields["left_fingers"].axes) == len(episode.world.observe()["right_fingers"]) == joints
        assert episode.world.physics.model.nu == len(episode.world.sample().state) == 2 * (7 + joints)
        assert ("rf_mcp" in episode.briefing.rules) == (robot == "leap")


def rearranged(hand):
    """The same hand, built as the Allegro is: pads on bodies without joints, and servos in another order."""
    tips = [tip.body for tip in hand.fingertips.values()]

    def model():
        spec = hand.model()
        for body in tips:
            spec.body(body).add_body(name=f"{body}_pad")
        for servo in spec.actuators:
            spec.delete(servo)
        for joint in hand.joints[::-1]:
            spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=1)
        return spec

    grip = replace(
        hand.grip,
        grasps={
            name: replace(grasp, open_rad=grasp.open_rad[::-1], closed_rad=grasp.closed_rad[::-1])
            for name, grasp in hand.grip.grasps.items()
        },
        stiffness_nm_rad=hand.grip.stiffness_nm_rad[::-1],
        links={body + "_pad" * (body in tips): shape for body, shape in hand.grip.links.items()},
    )
    pads = {
        finger: Fingertip(body=f"{tip.body}_pad", centre_m=tip.centre_m)
        for finger, tip in hand.fingertips.items()
    }
    return replace(hand, model=model, joints=hand.joints[::-1], fingertips=pads, grip=grip)


def test_the_order_of_servos_and_jointless_fingertips_make_no_difference(bench):
    other = HandPair(name="rearranged", left=rearranged(THREE.left), right=rearranged(THREE.right))
    cases = [bench("toy_retrieval", robot=robot) for robot in (THREE, other)]
    for case in cases:
        case.solve(until=lambda truth: truth.items.lift_m("toy") > 0.05)
        assert case.world.truth().hands["right"].held is case.items["toy"]
    usual, reversed_order = (case.world.observe() for case in cases)
    assert usual["right_gripper"] == pytest.approx(reversed_order["right_gripper"], abs=0.02)
    for name in ("left_fingers", "right_fingers"):
        assert np.flip(usual[name]) == pytest.approx(reversed_order[name], abs=0.03)


def both(**changes):
    return replace(THREE, left=replace(THREE.left, **changes), right=replace(THREE.right, **changes))


def without_servo():
    spec = THREE.right.model()
    spec.delete(spec.actuators[0])
    return spec


def test_an_edit_changes_the_digest():
    softer = replace(THREE.left.grip, stiffness_nm_rad=(2.0,) * 12)
    assert replace(THREE).digest() == THREE.digest() != both(grip=softer).digest()


@pytest.mark.parametrize(
    ("robot", "message"),
    [
        (both(joints=LEAP.left.joints), "must follow the model's actuators"),
        (both(model=without_servo), "one actuator for each joint"),
        (both(palm="hand"), "has no body 'hand'"),
        (both(fingertips={}), "has no finger 'thumb'"),
        (both(grip=replace(THREE.left.grip, grasps=LEAP.left.grip.grasps)), "need 12 values"),
        (replace(THREE, right=LEAP.right), "need the same joints"),
        (get_suite("single_arm").robots.shipped[1], "an instance of HandPair"),
    ],
)
def test_a_hand_that_cannot_work_is_refused_with_the_cause(robot, message):
    with pytest.raises(UsageError, match=message):
        get_suite("hanoi").with_robot(robot)

"""A stand-in for LIBERO's simulator, under vla-eval's own LIBERO adapter, runner and client."""

import asyncio
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation
from vla_eval.benchmarks.libero.benchmark import LIBEROBenchmark
from vla_eval.connection import Connection
from vla_eval.runners.sync_runner import SyncEpisodeRunner

START_M = (-0.2, 0.0, 1.1)
FINGERS_DOWN = Rotation.from_euler("x", np.pi)
STIFFNESS, SUBSTEPS, PERIOD_S = 150, 10, 0.05


class Hand:
    """A free hand under robosuite's OSC_POSE law. The task is to rise by 0.1 m."""

    def __init__(self):
        self.position_m, self.rotation, self.finger_m = np.array(START_M), FINGERS_DOWN, 0.04
        self.velocity, self.actions = np.zeros(6), []
        self.robots = [SimpleNamespace(controller=SimpleNamespace(ee_pos=START_M, ee_ori_mat=np.eye(3)))]

    def step(self, action):
        self.actions.append(action)
        offset = np.clip(action[:6], -1, 1) * np.repeat([0.05, 0.5], 3)
        moved, step_s = np.zeros(6), PERIOD_S / SUBSTEPS
        for _ in range(SUBSTEPS):
            self.velocity += step_s * (STIFFNESS * (offset - moved) - 2 * STIFFNESS**0.5 * self.velocity)
            moved += step_s * self.velocity
        self.position_m = self.position_m + moved[:3]
        self.rotation = Rotation.from_rotvec(moved[3:]) * self.rotation
        self.finger_m = np.clip(self.finger_m - 0.01 * action[6], 0, 0.04)
        return self.observe(), 0.0, bool(self.position_m[2] > START_M[2] + 0.1), {}

    def observe(self):
        upright = np.zeros((256, 256, 3), np.uint8)
        upright[:32, :32] = (255, 0, 0)
        return {
            "agentview_image": upright[::-1],  # as OpenGL gives it
            "robot0_eye_in_hand_image": upright[::-1],
            "robot0_eef_pos": self.position_m,
            "robot0_eef_quat": self.rotation.as_quat(),
            "robot0_gripper_qpos": np.array([self.finger_m, -self.finger_m]),
        }


class Libero(LIBEROBenchmark):
    def reset(self, task):
        self._env = self.hand = Hand()
        return self.hand.observe()


async def play(url, episodes=(0,), max_steps=40, timeout_s=60, suite="libero_goal", **parameters):
    """Each episode's result or error, and its hand."""
    played = []
    async with Connection(url, timeout=timeout_s, max_retries=1) as connection:
        benchmark = Libero(**connection.server_info["observation_params"] | parameters)
        for index in episodes:
            task = {"name": "Lift the hand.", "suite": suite, "task_id": 3, "episode_idx": index}
            try:
                result = await SyncEpisodeRunner().run_episode(
                    benchmark, task, connection, max_steps=max_steps
                )
            except Exception as error:
                result = error.__cause__ or error
            played.append((result, benchmark.hand))
    return played


def evaluate(server, *arguments, **options):
    with server:
        return asyncio.run(play(server.url, *arguments, **options))

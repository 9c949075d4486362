"""Meshes of known measures, in metres and with z up, for tests of objects from files."""

import numpy as np
import trimesh


def open_box():
    """0.2 x 0.16 x 0.06 m outside, with walls and a floor 0.01 m thick."""
    levels = [(0, 0), (1, 0), (1, 0.06), (0.9, 0.06), (0.9, 0.01), (0, 0.01)]
    mesh = trimesh.creation.revolve([(radius * 2**0.5, z) for radius, z in levels], sections=4)
    mesh.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 4, (0, 0, 1)))
    xy = mesh.vertices[:, :2].round(6)
    mesh.vertices[:, :2] = np.sign(xy) * np.where(np.abs(xy) == 1, (0.1, 0.08), (0.09, 0.07))
    return mesh


def brick(size=(0.06, 0.03, 0.04)):
    return trimesh.creation.box(size)


def elbow():
    """An L lying flat, with nothing at the middle of its bounding box."""
    bar = brick((0.11, 0.024, 0.03))
    return bar + brick((0.024, 0.035, 0.03)).apply_translation((0.043, 0.0295, 0))


def y_up(mesh):
    return mesh.copy().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))


def save(mesh, path):
    mesh.export(path)
    return path

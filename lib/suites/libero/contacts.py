"""Make contacts between boxes as soft as in LIBERO's MuJoCo. All of LIBERO's objects collide as boxes."""

import mujoco
import numpy as np

_PARALLEL_COSINE = 1 - 1e-9


def halve_face_depths(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Halve the depth of each contact on a box's face, as MuJoCo 2.3.7 reports it. Call it once a timestep.

    Without this, a held bowl slips differently in the fingers, and lands some steps earlier than in LIBERO.
    """
    contact = data.contact
    geoms = contact.geom
    between_boxes = (model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_BOX)).all(axis=1)
    cosines = np.einsum("ci,cgij->cgj", contact.frame[:, :3], data.geom_xmat[geoms].reshape(-1, 2, 3, 3))
    contact.dist[between_boxes & (np.abs(cosines).max(axis=(1, 2)) > _PARALLEL_COSINE)] *= 0.5
    # The constraints have already been made from the old depths.
    mujoco.mj_makeConstraint(model, data)
    mujoco.mj_island(model, data)
    mujoco.mj_projectConstraint(model, data)
    mujoco.mj_referenceConstraint(model, data)

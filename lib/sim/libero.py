"""Facts about the LIBERO benchmark, which the `libero` suite and the bridge to vla-eval both need."""

from lib.core.convention import Convention, ImageKey, Scaling, StateKey

CONTROL_HZ = 20
CAMERAS = ("agentview", "wrist")
IMAGE_PX = (256, 256)

# The step limits that OpenVLA introduced, and that openpi and vla-eval keep.
HORIZON_STEPS = {
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}

# An action is an offset from the measured pose. A value of 1 stands for this much: `output_max` of
# robosuite's OSC_POSE controller.
ACTION_SPACE = "end_effector_offset"
FULL_OFFSET_M, FULL_OFFSET_RAD = 0.05, 0.5
# The share of a steady offset that the arm covers in a step. It follows from a critically damped spring of
# 150 /s^2 whose target is set at 20 Hz.
TRACKING = 0.25
OPEN_GAP_M = 0.08

# The keys, the images' orientation and the steps run are those of openpi's examples/libero/main.py.
OPENPI = Convention(
    images=(
        ImageKey("observation/image", "agentview", mirrored=True),
        ImageKey("observation/wrist_image", "wrist", mirrored=True),
    ),
    states=(StateKey("observation/state", ("state",)),),
    action_spaces={ACTION_SPACE: Scaling(limit=1, factor=(FULL_OFFSET_M,) * 3 + (FULL_OFFSET_RAD,) * 3)},
    action_size=7,
    gripper_columns=(6,),
    gripper_closed_open=(1, -1),
    gripper_is_binary=False,  # LIBERO goes by the sign, and 0 keeps the fingers where they are
    rate_hz=CONTROL_HZ,
    run_steps=5,
)

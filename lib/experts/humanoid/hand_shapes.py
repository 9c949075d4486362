"""Shapes of the fingers for handles and switches, as `left_fingers` and `right_fingers` take them."""

HOOK_RAD = [0, 0.7, 0, 0.8, 0.6, 0.8, 0.6]  # open enough to go over a bar, short enough to pass its door
CLOSED_HOOK_RAD = [0, 0.7, 0, 1.4, 1.2, 1.4, 1.2]
TIGHT_RAD = [0, -1.04, -1.74, 1.57, 1.74, 1.57, 1.74]  # every joint at its limit, for the most force
POINTING_RAD = [0, -0.8, -1.2, 0, 0, 1.5, 1.7]

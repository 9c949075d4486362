"""The scripts for doors, drawers and switches."""

from lib.experts.humanoid.cabinet import cabinet
from lib.experts.humanoid.door import door
from lib.experts.humanoid.kitchen import kitchen

SCRIPTS = {"door": door, "cabinet": cabinet, "kitchen": kitchen}

"""The television, the fireplace, lamps and what hangs on walls."""

from lib.sim.homes.forms import box, disc, pair, panel, rod, spun, two_sided
from lib.sim.homes.paints import (
    BLACK,
    BRASS,
    CHINA,
    CHROME,
    LIT,
    OWN,
    STONE,
    WALNUT,
    WHITE,
    Paint,
    Parts,
    picture,
)


def television() -> Parts:
    stand = box(0.46, (0, 0.22), (0, 0.02), 0.009) + box(0.12, (0.06, 0.1), (0.02, 0.2))
    return {
        BLACK: box(1.1, (0.08, 0.13), (0.07, 0.74), 0.01) + stand,
        picture("screen"): panel(1.03, 0.132, (0.125, 0.705)),
        CHROME: panel(0.07, 0.132, (0.09, 0.102)),
    }


def fireplace() -> Parts:
    bricks = pair(box((0.4, 0.7), (0, 0.3), (0.06, 1.12))) + box(0.8, (0, 0.3), (0.78, 1.12))
    logs = rod((-0.28, 0.2, 0.12), (0.26, 0.24, 0.12), 0.05) + rod(
        (-0.2, 0.25, 0.16), (0.22, 0.16, 0.23), 0.04
    )
    return {
        Paint(None, "brick"): bricks,
        WALNUT: box(1.5, (0, 0.38), (1.12, 1.2), 0.012) + logs,
        STONE: box(1.5, (0, 0.4), (0, 0.06), 0.01),
        BLACK: pair(box((0.37, 0.402), (0.1, 0.31), (0.06, 0.78))) + box(0.8, (0.1, 0.31), (0.74, 0.782)),
        picture("fire"): panel(0.8, 0.12, (0.06, 0.78)),
    }


def painting() -> Parts:
    return {
        WALNUT: box(0.85, (0, 0.035), (0, 0.62), 0.008),
        WHITE: panel(0.78, 0.036, (0.035, 0.585)),
        Paint(None, "mountains", glows=True, tone=0.92): panel(0.69, 0.038, (0.08, 0.54)),
    }


def clock() -> Parts:
    return {OWN: disc(0.18, 0.04, 24).at(z_m=0.18), picture("dial"): disc(0.158, 0.045, 24).at(z_m=0.18)}


def floor_lamp() -> Parts:
    stem = spun([(0.15, 0), (0.14, 0.025), (0.013, 0.04), (0.013, 1.35)], 12)
    return {BRASS: stem.at(y_m=0.2), LIT: two_sided(spun([(0.2, 1.28), (0.12, 1.6)])).at(y_m=0.2)}


def table_lamp() -> Parts:
    foot = spun([(0.05, 0), (0.075, 0.06), (0.07, 0.13), (0.02, 0.2), (0.012, 0.28)], 12)
    return {CHINA: foot.at(y_m=0.14), LIT: two_sided(spun([(0.14, 0.25), (0.085, 0.46)])).at(y_m=0.14)}


LOOKS = {
    "television": television,
    "fireplace": fireplace,
    "picture": painting,
    "clock": clock,
    "floor lamp": floor_lamp,
    "table lamp": table_lamp,
}

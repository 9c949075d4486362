"""How each piece of the catalogue looks: shapes by paint, in metres, in the piece's own frame."""

from collections.abc import Callable

from lib.sim.homes.furniture import bathroom, decor, gym, joinery, kitchen, plants, seating, storage, textiles
from lib.sim.homes.paints import Parts

LOOKS: dict[str, Callable[[], Parts]] = {
    name: look
    for module in (bathroom, decor, gym, joinery, kitchen, plants, seating, storage, textiles)
    for name, look in module.LOOKS.items()
}

"""What the model is shown of a request, within the limits on its size."""

from dataclasses import dataclass

from lib.core.tokens import text_tokens
from lib.loopback.cache import Boundary
from lib.loopback.dialects import Dialect
from lib.loopback.items import Item
from lib.loopback.settings import Settings


@dataclass(frozen=True)
class Prompt:
    start: Boundary  # the tools and whatever else comes before the items
    items: list[Item]
    tokens: int


def assemble(items: list[Item], settings: Settings, dialect: Dialect, max_tokens: int) -> Prompt:
    if sum(block.is_image for item in items for block in item.blocks) > dialect.max_images:
        raise dialect.too_many_images()
    instructions = settings.body.instructions or ""
    fixed = settings.tools.tokens + text_tokens(instructions)
    if settings.model.guards_prefix:  # these models read the instructions last, and never cache them
        start = Boundary(settings.tools.tokens, settings.cache_key())
    else:
        start = Boundary(fixed, hash((settings.cache_key(), instructions)))
    tokens, dropped = fixed + sum(item.tokens for item in items), 0
    while tokens > max_tokens:
        if settings.body.truncation != "auto" or dropped == len(items) - 1:
            raise dialect.too_long()
        tokens -= items[dropped].tokens
        dropped += 1
    return Prompt(start, items[dropped:], tokens)

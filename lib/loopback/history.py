"""The rules that span items: pairing, stored responses, and which reasoning is replayed."""

from collections.abc import Sequence
from itertools import pairwise

from lib.loopback.dialects import Dialect
from lib.loopback.exchange import Json, Rejection
from lib.loopback.items import Item
from lib.loopback.memo import Memo
from lib.loopback.seal import Seal, reasoning_before
from lib.loopback.settings import Settings


class History:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._responses: Memo[list[Item]] = Memo(1000)
        self._stored_reasoning: Memo[Item] = Memo(20_000)
        self._origins: Memo[list[Item]] = Memo(20_000)  # by reasoning id, the input that it answered
        self._edited: Memo[bool] = Memo(50_000)

    def resolve(self, items: list[Item], settings: Settings) -> list[Item]:
        """The whole conversation, with whatever the request names but does not hold, its pairs checked."""
        if (previous := settings.body.previous_response_id) is not None:
            if self._dialect.name == "llama.cpp":
                raise Rejection("llama.cpp does not support 'previous_response_id'.")
            if (earlier := self._responses.get(previous)) is None:
                message = f"Previous response with id '{previous}' not found."
                raise Rejection(message, "previous_response_id", "previous_response_not_found")
            items = earlier + items
        _check_calls(items)
        if not self._dialect.local:
            items = [item if item.blocks else self._fetch(item, settings) for item in items]
            _check_ids(items)
        return items

    def replay(self, items: list[Item], settings: Settings) -> tuple[list[Item], list[Json]]:
        """The items that the model sees, and the `input_transformations` that account for the rest."""
        turn_start = 0
        if settings.reasoning.context == "current_turn":
            turn_start = max((index for index, item in enumerate(items) if item.kind == "user"), default=0)
        seen, removed, prefix = [], [], 0
        for index, item in enumerate(items):
            reason = None
            if item.seal:
                reason = _mismatch(item.seal, settings, earlier_turn=index < turn_start)
            if settings.model.guards_prefix:
                if item.seal and not reason and self._follows_edit(item.seal, items, index, prefix):
                    reason = "prefix_mismatch"
                prefix = hash((prefix, item.digest))
            if reason:
                removed.append({"id": item.id, "type": "reasoning", "action": "removed", "reason": reason})
            else:
                seen.append(item)
        return seen, removed

    def remember(self, response_id: str, items: list[Item], output: list[Item], settings: Settings) -> None:
        if settings.stored and not self._dialect.local:
            self._responses.put(response_id, items + output)
        for item in output:
            if item.seal and settings.stored:
                self._stored_reasoning.put(item.id, item)
            if item.seal and settings.model.guards_prefix:
                self._origins.put(item.id, items)

    def _fetch(self, item: Item, settings: Settings) -> Item:
        stored = self._stored_reasoning.get(item.id) if settings.stored else None
        if stored is None:
            message = f"Item with id '{item.id}' not found. Items are not persisted when `store` is false."
            raise Rejection(message, "input", status=404)
        return stored

    def _follows_edit(self, seal: Seal, items: Sequence[Item], index: int, prefix: int) -> bool:
        """Whether the items before this reasoning differ from those it answered by more than deletions."""
        if (known := self._edited.get((seal.id, prefix))) is not None:
            return known
        origin = self._origins.get(seal.id)
        if origin is None:  # written before this server started
            return False
        remaining = (item.digest for item in origin)
        edited = not all(item.digest in remaining for item in items[:index])
        return self._edited.put((seal.id, prefix), edited)


def _mismatch(seal: Seal, settings: Settings, earlier_turn: bool) -> str | None:
    guarded = settings.model.guards_prefix
    reasons = {
        "model_mismatch": seal.model != settings.body.model,
        "organization_mismatch": seal.organization != settings.organization,
        "turn_boundary": earlier_turn,
        "end_user_mismatch": guarded and seal.end_user != settings.body.safety_identifier,
        "prefix_mismatch": guarded and seal.tools != settings.tools.digest,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _check_calls(items: Sequence[Item]) -> None:
    waiting: list[str | None] = []
    for item in items:
        if item.kind == "call":
            waiting.append(item.call_id)
        elif item.kind == "result":
            if item.call_id not in waiting:
                message = f"No tool call found for function call output with call_id {item.call_id}."
                raise Rejection(message, "input")
            waiting.remove(item.call_id)
    if waiting:
        raise Rejection(f"No tool output found for function call {waiting[0]}.", "input")


def _check_ids(items: Sequence[Item]) -> None:
    ids: set[str] = set()
    for item in items:
        if item.id in ids:
            raise Rejection(f"Duplicate item found with id {item.id}.", "input")
        if item.id:
            ids.add(item.id)
    for before, after in pairwise([None, *items, None]):
        present = before.id if before and before.kind == "reasoning" else None
        required = reasoning_before(after.id) if after else None
        if present and present != required:
            message = (
                f"Item '{present}' of type 'reasoning' was provided without its required following item."
            )
            raise Rejection(message, "input")
        if after and required and not present:
            message = f"Item '{after.id}' was provided without its required 'reasoning' item: '{required}'."
            raise Rejection(message, "input")

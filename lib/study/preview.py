"""`lib.preview`: the first request of a study, without sending it."""

import base64
import html
import json
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from lib.astra.conversation import Conversation
from lib.core.packet import Packet
from lib.episode.machine import Episode, Propose
from lib.record.events import PlanEvent
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design
from lib.study.policy_settings import checked_policy
from lib.study.validation import read_design


@dataclass(frozen=True, repr=False)
class Preview:
    """A request. A notebook shows its text, images and tools.

    Attributes:
        body: The JSON that would be sent.
        parts: Its texts and JPEG images, in order.
        options: Everything in it but the messages.
    """

    body: dict[str, Any]
    parts: list[str | bytes]
    options: dict[str, Any]

    def __repr__(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else "[image]" for part in self.parts)

    def _repr_html_(self) -> str:
        def shown(part: str | bytes) -> str:
            if isinstance(part, str):
                return f'<pre style="white-space:pre-wrap">{html.escape(part)}</pre>'
            return (
                f'<img src="data:image/jpeg;base64,{base64.b64encode(part).decode()}" style="max-width:33%">'
            )

        options = shown(json.dumps(self.options, indent=1))
        details = f"<details><summary>Tools and options</summary>{options}</details>"
        return f'<div class="mathjax_ignore tex2jax_ignore">{"".join(map(shown, self.parts))}{details}</div>'


@shows_keywords
def preview(**keywords: Unpack[RunConfig]) -> Preview | None:
    """Show what a model would be sent first by `lib.run` with these keywords. It is free and needs no key.

    Returns:
        The request, or None if only the policy would run.
    """
    design = read_design({**keywords, "operator": "model"})
    asked = [each for each in design.conditions if each != "policy"]
    if not asked or not (endpoint := design.endpoint):
        return None
    images = _ImagesInMemory()
    conversation = Conversation(endpoint, images)
    conversation(PlanEvent(id="preview", identity={}, control_hz=design.suite.control_hz))
    request = conversation.next_request(first_packet(design, asked[0]))
    contents = filter(None, map(request.provider.contents, request.items))
    parts: list[str | bytes] = []
    for each in contents:
        parts += [*each.texts, *map(images.get, each.images)]
    return Preview(json.loads(request.encode(images)), parts, request.options)


def first_packet(design: Design, condition: str) -> Packet:
    """Return the first observation that the operator gets in a study's first episode of one condition."""
    episode = Episode(replace(design.template, condition=condition))
    with checked_policy(design.policy, episode.setup) as policy:
        if policy and isinstance(need := episode.need(), Propose):
            episode.give_proposal(policy.propose(need.observation, need.instruction))
    return episode.packet()


@dataclass
class _ImagesInMemory:
    images: list[bytes] = field(default_factory=list)

    def put(self, image: bytes) -> str:
        self.images.append(image)
        return str(len(self.images) - 1)

    def get(self, name: str) -> bytes:
        return self.images[int(name)]

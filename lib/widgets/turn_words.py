"""What the operator saw, said and spent in one turn of a recorded episode, as HTML."""

from lib.astra.transcript import written_in
from lib.core.interface import Call
from lib.record.events import ReplyEvent
from lib.record.timeline import Turn
from lib.widgets import markup


def turn_words(turn: Turn, author: str) -> str:
    """Return the HTML for one turn of a decision, whose call was made by `author`."""
    call, saw = turn.call, turn.call.saw if turn.call else {}
    parts = [markup.said(Call(call.tool, call.arguments), author)] if call else []
    parts += [markup.result(turn.result if call else "Not answered.")]
    if call:
        parts.append(markup.text(f"{call.wait_s:.1f} s to answer", "faint block"))
    parts += map(_reply_words, turn.replies)
    told = {"told": turn.told} if turn.told else {}
    told |= {"proposal_also": " ".join(also)} if (also := saw.get("proposal_also")) else {}
    parts.append(markup.cue(saw.get("shown_once", "")) + markup.note(turn.note))
    parts.append(markup.pairs(told | saw.get("status", {}) | saw.get("observation", {})))
    return "".join([*parts, markup.geometry(saw.get("cameras"), saw.get("proposal"))])


def _reply_words(reply: ReplyEvent) -> str:
    price = "perhaps billed" if reply.usd is None else markup.dollars(reply.usd)
    facts = [price + " (simulated by the test server)" * bool(reply.test_server)]
    if usage := reply.usage:
        facts.append(f"{usage['input_tokens']:,} tokens in ({usage['cached_tokens']:,} cached)")
        facts.append(f"{usage['output_tokens']:,} out")
    if reply.other_model and not reply.test_server:
        facts.append(f"answered by {reply.other_model}")
    calls, prose, summary = written_in(reply)
    parts = [markup.text(", ".join(facts), "block"), markup.notice(reply.cause, "warn")]
    if summary:
        parts.append(markup.text("The model's reasoning", "faint block") + markup.text(summary, "block"))
    if lines := [*filter(None, [prose]), *(f"{call.name} {call.arguments}" for call in calls)]:
        parts.append(markup.details("All that the model wrote", markup.text("\n\n".join(lines), "block")))
    return "".join(parts)

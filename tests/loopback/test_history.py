import pytest

REASONING, CALL, RESULT = 2, 3, 4  # places in the input after one turn


def removals(response):
    return [each.reason for each in response.input_transformations]


@pytest.mark.parametrize(
    ("deleted", "words"),
    [
        ({RESULT}, "No tool output found for function call"),
        ({REASONING, CALL}, "No tool call found"),
        ({CALL, RESULT}, "without its required following item"),
        ({REASONING}, "without its required 'reasoning' item"),
    ],
)
def test_items_that_belong_together_cannot_be_parted(talk, deleted, words):
    talk.turn()
    assert (
        words in talk.refused(input=[item for at, item in enumerate(talk.items) if at not in deleted]).message
    )


def test_reasoning_may_go_if_the_ids_go_too(talk):
    talk.turn()
    del talk.items[CALL]["id"], talk.items[REASONING]
    assert removals(talk.ask()) == []


@pytest.mark.parametrize(
    ("at", "changes", "expected"),
    [
        (REASONING, {"status": None}, (400, "input[2].status", "unknown_parameter")),
        (CALL, {"async_": None}, (400, "input[3].async_", "unknown_parameter")),
        (CALL, {"id": "call_1"}, (400, "input[3].id", "invalid_value")),
        (REASONING, {"encrypted_content": "abc.def"}, (400, None, "invalid_encrypted_content")),
        (REASONING, {"id": "rs_other"}, (400, None, "invalid_encrypted_content")),
        (REASONING, {"encrypted_content": None}, (404, "input", None)),
    ],
)
def test_altered_items(talk, at, changes, expected):
    talk.turn()
    talk.items[at] |= changes
    error = talk.refused()
    assert (error.status_code, error.param, error.code) == expected


def test_replayed_output_counts_as_input_on_a_restarted_server_too(start, talk):
    first = talk.turn().usage
    again = start().ask(input=talk.items).usage
    assert 0 < again.input_tokens - first.total_tokens < 10  # the result


def test_a_stored_response_stands_for_its_items(talk):
    first = talk.turn(store=True)
    whole = talk.ask().usage.input_tokens
    assert talk.ask(previous_response_id=first.id, input=talk.items[RESULT:]).usage.input_tokens == whole
    del talk.items[REASONING]["encrypted_content"]
    assert talk.ask(store=True).usage.input_tokens == whole
    assert talk.refused(previous_response_id=talk.ask(store=True, input="Hi").id + "0").status_code == 400
    assert talk.refused(previous_response_id=talk.ask(input="Hi").id).code == "previous_response_not_found"


@pytest.mark.parametrize("model", ["gpt-6-astra", "gpt-6.2-astra"])
def test_edits_withhold_reasoning_from_6_2_on_and_deletions_never_do(talk, model):
    talk.settings["model"] = model
    talk.turn()
    talk.turn()
    rules, task, *rest = talk.items
    other = {"role": "user", "content": "Lower the block."}
    both = 2 * (model != "gpt-6-astra")
    assert removals(talk.ask()) == []
    assert removals(talk.ask(input=[rules, *rest])) == []
    assert removals(talk.ask(input=[rules, other, *rest])) == ["prefix_mismatch"] * both
    assert removals(talk.ask(input=[rules, task, other, *rest])) == ["prefix_mismatch"] * both
    assert removals(talk.ask(input=[rules, task, *rest[:3], other, *rest[3:]])) == ["prefix_mismatch"] * (
        both // 2
    )
    assert removals(talk.ask(tools=[])) == ["prefix_mismatch"] * both
    assert removals(talk.ask(safety_identifier="someone")) == ["end_user_mismatch"] * both


def test_other_reasons_to_withhold_reasoning(start, talk):
    thought = talk.turn().usage.output_tokens_details.reasoning_tokens
    talk.items.append({"role": "user", "content": "Go on."})
    assert removals(talk.ask(model="gpt-6.3-astra")) == ["model_mismatch"]
    assert removals(start(api_key="b", key="b").ask(input=talk.items)) == ["organization_mismatch"]
    bounded = talk.ask(reasoning={"context": "current_turn"})
    assert removals(bounded) == ["turn_boundary"]
    assert bounded.usage.input_tokens == talk.ask().usage.input_tokens - thought

"""A session outlasts its context window."""

import json
import random

import pytest

from tests.proxy.clients import SESSIONS, Messages, share_that_extend
from tests.proxy.conftest import PIN
from tests.support.provider_wire import Reply
from tests.support.shell import eventually

DECISION = "We decided to moor the zeppelin at the north mast."
ASIDE = "The harbour master is called Quillon."
BUDGET = 8_000
LIMITED = f"proxy: {{contextTokens: {BUDGET}}}\n"


def history_tokens(asked, key):
    return len(json.dumps(asked.body[key], separators=(",", ":"), ensure_ascii=False)) // 3


@pytest.mark.parametrize(("kind", "turns"), [*zip(SESSIONS, (500, 150, 150), strict=True)])
def test_a_long_session_keeps_its_budget_its_prefix_and_its_decisions(
    start, model, machine, kind, turns
):
    proxy, chance = start(LIMITED), random.Random(1)
    session = kind(proxy.url, proxy.http)
    for turn in range(1, turns + 1):
        calls = [Reply(tool="clock", thinking="So. " * 9)] * (turn % 4 == 0)
        model.steps = [
            *calls,
            Reply(f"Part {turn} is done. " * chance.randint(1, 9), thinking="Hm"),
        ]
        session.result = "12:00 " * chance.randint(1, 99)
        session.ask({3: DECISION, 4: f"Fine. Go on. {ASIDE}"}.get(turn, f"Work on part {turn}."))
    assert not model.refused and not proxy.told
    assert max(history_tokens(asked, kind.key) for asked in model.asked) <= BUDGET
    assert 0.9 <= share_that_extend(model.asked, kind.key) < 1
    last = model.asked[-1].text
    assert last.count(PIN) == 1 and DECISION[:-1] in last and ASIDE not in last
    chat = last.partition("lore sessions search --session ")[2].split()[0]
    assert eventually(
        lambda: machine.json("sessions", "search", "--session", chat, "Quillon")["results"]
    )


@pytest.mark.parametrize("kind", SESSIONS)
@pytest.mark.parametrize("thinks_at_each_step", [True, False])
def test_one_long_turn_keeps_its_prompt_and_stays_valid(start, model, kind, thinks_at_each_step):
    proxy = start(LIMITED)
    session = kind(proxy.url, proxy.http)
    session.ask("Hello")
    session.result = "A line of output.\n" * 100
    step = Reply(tool="clock", thinking="So." * thinks_at_each_step)
    model.steps = [Reply(tool="clock", thinking="First."), *[step] * 25, Reply("Fine.")]
    assert session.ask("Inspect every mast") == "Fine." and not model.refused
    assert all("Inspect every mast" in asked.text for asked in model.asked[1:])
    assert max(history_tokens(asked, kind.key) for asked in model.asked) <= BUDGET


@pytest.mark.parametrize("kind", SESSIONS)
def test_a_refusal_is_answered_with_a_shorter_request(proxy, model, kind):
    session, model.window = kind(proxy.url, proxy.http), 5_000
    for turn in range(60):
        model.steps = [Reply("Words. " * 60, thinking="Hm")]
        session.ask(f"Work on part {turn}.")
    assert len(model.refused) == 1
    session.result = "Far too much. " * 9_000
    model.steps = [Reply(tool="clock", thinking="So."), Reply("Fine.")]
    assert session.ask("Read it all") == "Fine." and "Lore left out" in model.asked[-1].text


def test_a_prompt_that_is_too_long_by_itself_gets_the_upstreams_refusal(proxy, model):
    model.window = 1_000
    request = {"model": "m", "messages": [{"role": "user", "content": "Long. " * 9_000}]}
    answer = proxy.http.post("/v1/messages", json=request)
    assert answer.status_code == 400 and "too long" in answer.text
    assert ["Lore Context" in asked.text for asked in model.asked] == [True, False]


def test_an_image_counts_by_its_cost_and_a_rewound_session_loses_no_turn(start, model):
    proxy = start(LIMITED)
    session = Messages(proxy.url, proxy.http)
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 500_000}}
    model.otherwise = Reply("Words. " * 100, input_tokens=10)  # a count that cannot be right
    (
        session.ask("Hello"),
        session.ask([image, {"type": "text", "text": "Look"}]),
        session.ask("More"),
    )
    assert "Lore Session" not in model.asked[-1].text
    for turn in range(40):
        session.ask(f"Work on part {turn}.")
    assert "Lore Session" in model.asked[-1].text
    del session.history[2:]
    session.ask("Start again")
    assert model.asked[-1].body["messages"][1:] == session.history[1:3]
    assert "Lore Session" not in model.asked[-1].text

import random

import pytest

from dispatches.events import Reserved, Settled
from dispatches.meter import OverBudget
from opensrcer.agent.prices import Tariff
from opensrcer.agent.routing import routes
from opensrcer.errors import Outage, Refusal
from opensrcer.settings import Options, Price
from opensrcer.tool import Tool
from tests.standins.model import Fault, Say, call, endless


def spend_all(run):
    with pytest.raises(OverBudget, match="is left"):
        run.agent.run()
    assert not run.server.rejected


def assert_each_reservation_covers_its_bill(run):
    for reserved, request in zip(run.journal.all(Reserved), run.server.requests, strict=True):
        assert request.usd <= reserved.usd + 1e-9


@pytest.mark.parametrize(("budget", "output"), [(0.1, 200), (0.5, 1000), (0.5, 15_000), (2, 8000)])
def test_a_model_that_never_stops_uses_most_of_the_budget_and_no_more(rig, model, budget, output):
    run = rig(endless(output), model=model, budget=budget, max_turns=1000)
    spend_all(run)
    assert 0.8 * budget <= run.server.bill <= budget
    assert run.cost == pytest.approx(run.server.bill, abs=1e-7)


@pytest.mark.parametrize("seed", range(40))
def test_no_mix_of_sizes_tokenizers_and_faults_passes_the_budget(rig, seed):
    dice = random.Random(seed)

    def noise():
        return "".join(dice.choices('ab \n"\\é😀\x01', k=dice.choice([1, 50, 3000])))

    def read(path: str) -> str:
        return noise() + path

    def script(request):
        if dice.random() < 0.15:
            return Fault(dice.choice([429, 529, "stream_error"]))
        calls = [("read", {"path": f"{request.number}{noise()}"}) for _ in range(dice.choice([1, 1, 12]))]
        return Say(noise(), calls, dice.choice(["", "Hmm"]), dice.choice([10, 900, 5000, 50_000]))

    budget = dice.uniform(0.005, 0.4)
    model = dice.choice(["claude-sonnet-5-6", "claude-opus-5-6", "gpt-5", "gemini-2.5-pro"])
    server = {"bytes_per_token": dice.choice([1, 2, 4])}
    run = rig(script, server=server, tools=[Tool(read)], model=model, budget=budget, max_turns=1000)
    with pytest.raises(OverBudget):
        run.agent.run()
    assert run.server.bill - 1e-7 <= run.cost <= budget
    assert_each_reservation_covers_its_bill(run)


def test_a_budget_too_small_for_one_useful_call_sends_nothing(rig):
    run = rig(endless(), budget=0.01)
    spend_all(run)
    assert run.server.requests == []


def test_the_last_calls_get_a_lower_output_limit(rig):
    run = rig(endless(5000), budget=0.3)
    spend_all(run)
    limits = [request.max_tokens for request in run.server.requests]
    assert limits[0] == 16_000
    assert 1024 <= limits[-1] < 6000


def test_a_resumed_run_starts_from_the_tokens_last_reported(rig):
    run = rig([call("plan", text="word " * 4000), call("plan", text="b"), "Done"])
    run.agent.run(max_turns=2)
    run.resume().run()
    *_, last = run.journal.all(Reserved)
    assert last.usd < 0.16 + 1.2 * sum(run.server.requests[-1].usage.values()) * 2.5e-6


def test_a_long_request_is_reserved_and_settled_at_the_dearer_tier(rig):
    run = rig(["Done"], model="claude-haiku-5-5")
    run.agent.say("word " * 90_000)
    run.agent.run()
    assert run.cost == pytest.approx(run.server.bill)
    assert run.server.bill > 0.07
    assert_each_reservation_covers_its_bill(run)


def test_a_cut_stream_is_charged_its_input_and_all_of_its_output_as_an_estimate(rig):
    run = rig(["Done"], server={"faults": {0: Fault("cut"), 1: Fault(429)}})
    run.agent.run()
    cut, rejected, whole = run.journal.all(Settled)
    assert (cut.estimate, cut.tokens.output, cut.tokens.input) == (True, 16_000, whole.tokens.input)
    assert (rejected.usd, rejected.estimate, whole.estimate) == (0, False, False)


def test_a_server_that_is_not_there_costs_nothing(rig, model, monkeypatch):
    monkeypatch.setattr("opensrcer.agent.model.FIRST_WAIT_S", 0)
    run = rig(model=model)
    run.server.close()
    with pytest.raises(Outage, match="is not answering"):
        run.agent.run()
    assert run.cost == 0


def test_a_model_with_no_price_is_refused_and_zero_is_a_price(rig):
    with pytest.raises(Refusal, match="No price is known for the model local"):
        rig(model="local")
    run = rig(["Done"], model="local", budget=0, prices={"local": Price(0, 0)})
    assert run.agent.run() == ("answered", "Done")
    assert run.cost == 0


def test_the_users_price_beats_the_published_one(rig):
    server = {"prices": {"claude-sonnet-5-6": (7, 7, 7, 9)}}
    run = rig(endless(), server=server, budget=0.1, prices={"claude-sonnet-5-6": Price(7, 9)})
    spend_all(run)
    assert run.cost == pytest.approx(run.server.bill)


def test_a_call_with_no_tools_is_metered_too(rig, model):
    run = rig(server={"ask": "Looks fine"}, model=model)
    assert run.model.ask("Review.", "A diff", "review", 300) == "Looks fine"
    assert (run.journal.last(Reserved).purpose, run.server.requests[-1].max_tokens) == ("review", 300)
    assert run.cost == pytest.approx(run.server.bill)


def test_openrouter_is_held_to_the_reserved_price_and_its_own_figure_counts(rig):
    prices = {"maker/model": Price(1, 5, cache_read=0.1)}
    server = {"prices": {"maker/model": (1, 0.5, 1, 5)}}
    run = rig(endless(2000), server=server, budget=0.2, model="openrouter:maker/model", prices=prices)
    spend_all(run)
    assert run.cost == pytest.approx(run.server.bill)
    assert run.server.bill <= 0.2
    assert_each_reservation_covers_its_bill(run)


def test_a_blank_in_the_price_tables_is_not_a_zero():
    options = Options(model="openai:whisper-1")
    with pytest.raises(Refusal, match="No price is known"):
        Tariff(routes(options, "main")[0], options)

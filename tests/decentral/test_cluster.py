"""On a real cluster of worker processes, on loopback."""

import os
import signal
import time

import numpy as np
import pytest

import games
import theory
import vilab as vl
from games.models.charging import paper_scenarios
from tests.decentral.cases import charging, fleet_in_parts, fleet_part, numbers_in

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    unlisted = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where, **unlisted) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def residents(client):
    def count():
        from games.decentral.crew import _RESIDENTS

        return len(_RESIDENTS)

    return sum(client.run(count).values())


def test_the_workers_send_the_same_sums_as_groups_in_one_process(client):
    game, logs = charging(500), ([], [])
    there = game.solve(method=games.decentralized(client, listener=logs[0].append))
    here = game.solve(method=games.decentralized(listener=logs[1].append))
    assert there.x == pytest.approx(game.solve().x, abs=1e-8)
    assert there.x == pytest.approx(here.x, abs=1e-10)
    assert [each.subject for each in logs[0]] == [each.subject for each in logs[1]]
    shapes = {shape for each in logs[0] for shape in numbers_in([each.message, each.replies])}
    assert shapes <= {(), (24,), (24, 24), (2, 24, 24)}
    deadline = time.monotonic() + 10
    while residents(client):
        assert time.monotonic() < deadline


def test_players_are_loaded_on_the_workers_and_certified_there(client):
    caller = os.getpid()

    def load(part):
        assert os.getpid() != caller
        return fleet_part(part)

    def draw(rng, count):
        return vl.QuadraticCosts(*(table / 60 for table in paper_scenarios(60, 24, count, rng)))

    game = fleet_in_parts(60, 100, 2, load, client=client)
    found, central = theory.certify(game), theory.certify(charging(60, 100))
    assert (found.epsilon, found.compression) == (central.epsilon, central.compression)
    homes = found.equilibrium.apply(lambda part, strategies: os.getpid())
    assert set(homes) == set(client.run(os.getpid).values())
    measured = theory.validate(game, found, draw, 20_000, seed=1, executor=client.get_executor())
    assert 0 < measured.cost.upper < found.epsilon
    game.close()


def test_algorithm_1_takes_the_same_steps_there(client):
    game, options = charging(4, 5, slots=3), {"max_iter": 2, "strict": False}
    there = game.solve(method=games.algorithm1(client), **options)
    assert there.loops.moves == pytest.approx(
        game.solve(method=games.algorithm1(groups=2), **options).loops.moves
    )


def test_the_studies_run_on_the_same_client(client):
    from concurrent.futures import ThreadPoolExecutor

    def draw(rng, count):
        return paper_scenarios(5, 4, count, rng)

    game, found = charging(5, 30, slots=4), []
    with ThreadPoolExecutor(1) as alone:
        for executor in client.get_executor(), alone:
            options = {"seed": 1, "executor": executor}
            measured = theory.validate(game, game.solve(), draw, 3000, batch=1000, **options)
            found.append((measured, theory.coverage(game, draw, 4, fresh=500, **options).risks))
    assert found[0][0] == found[1][0]
    assert found[0][0].cost.violations > 0
    assert np.array_equal(found[0][1], found[1][1])


def test_an_error_on_a_worker_comes_back_as_it_is(client):
    with pytest.raises(vl.ModelError, match="must return a game"):
        games.DistributedGame(lambda part: None, [0, 1], client=client)


def test_a_killed_worker_is_a_clear_error_and_the_next_solve_is_right(client):
    game, victim = charging(100), next(iter(client.run(os.getpid).values()))

    def kill(each):
        if each.number == 7:
            os.kill(victim, signal.SIGKILL)

    with pytest.raises(vl.SolveError, match="has gone"):
        game.solve(method=games.decentralized(client, listener=kill))
    found = game.solve(method=games.decentralized(client))
    assert found.x == pytest.approx(game.solve().x, abs=1e-8)

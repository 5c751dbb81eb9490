import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from games.cli.reproduce import reproduce as command
from games.reproduce import reproduce


@pytest.fixture(scope="module")
def study():
    return reproduce(runs=2, fresh=2000, seed=3)


def test_the_study_holds_the_papers_table_and_keeps_within_it(study):
    lines = [line.split() for line in str(study).splitlines()]
    for k, general, judged in [("4", "8.06", "5.30"), ("9", "12.06", "7.22")]:
        assert [k, general, judged] in [line[:1] + line[5:7] for line in lines]
    assert sum(row.runs for row in study.rows) == 2
    for row in study.rows:
        if row.runs:
            assert row.equilibrium_risk <= row.cost_risk <= row.bounds["compression"]
    assert all(max(sizes) <= slots + 1 for slots, sizes in study.by_slots.items())
    assert [round(100 * each["epsilon"], 1) for each in study.a_priori[:3]] == [100, 99.4, 12.3]


def test_the_plots_show_the_sweeps(study):
    for axes, sweep in zip(study.figure().axes, (study.by_slots, study.by_vehicles), strict=True):
        assert axes.lines[0].get_xydata().tolist() == [[at, sum(k) / 2] for at, k in sweep.items()]


def test_workers_change_nothing(study):
    with ThreadPoolExecutor(2) as pool:
        assert reproduce(2, 2000, seed=3, executor=pool).to_dict() == study.to_dict()


def test_the_command_prints_json_and_saves_the_plots(study, tmp_path):
    options = ["--runs", "2", "--fresh", "2000", "--seed", "3", "--json", "--out", str(tmp_path)]
    result = CliRunner().invoke(command, options)
    assert result.exit_code == 0
    assert json.loads(result.stdout) == json.loads(json.dumps(study.to_dict()))
    assert (tmp_path / "compression-seed3-runs2.png").read_bytes().startswith(b"\x89PNG")

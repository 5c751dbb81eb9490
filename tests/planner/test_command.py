"""``vilab ev``, as a user runs it."""

import contextlib
import csv
import hashlib
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from games.cli import main
from games.files.output import write_files
from tests.planner.samples import days_file, history, independent_days, tidy_file, write
from vilab import ModelError

FLEET = [
    "name,arrival,departure,kWh,kW",
    "=1+1,18:00,07:00,40,11",
    '"Zoë, ""2""",21:30,6:00,25,7.4',
]


def run(*arguments):
    return CliRunner().invoke(main, ["ev", *map(str, arguments)], catch_exceptions=False)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, text=True, timeout=120, check=False, **options)


@pytest.fixture
def prices(tmp_path):
    return days_file(tmp_path, independent_days(100))


def test_without_arguments_it_runs_the_papers_example():
    assert "the risk that a fresh scenario costs more is at most" in " ".join(run().stdout.split())
    result = json.loads(run("--json").stdout)
    assert (result["scenarios"], result["beta"]) == (500, 1e-6)
    assert result["residual"] < 1e-8 and 0 < result["epsilon"] < 0.1 and result["compression"]


def test_the_certificate_stands_beside_both_backtests(prices):
    result = run(prices)
    for part in "is capped at", "Backtest:", "Rolling backtest:", "Day-by-day cap:":
        assert part in result.stdout
    assert (result.exit_code, result.stderr) == (0, "")


def test_files_in_and_results_out(tmp_path, prices):
    fleet, out = write(tmp_path, FLEET, "my fleet.csv"), tmp_path / "new" / "plan"
    options = ["--fleet", fleet, "--risk", "40%", "--share", "1/N", "--day-first", "--no-rolling"]
    printed = json.loads(run(prices, *options, "--out", out, "--json").stdout)
    assert sorted(os.listdir(out)) == ["certificate.json", "report.html", "schedule.csv"]
    assert json.loads((out / "certificate.json").read_text()) == printed
    assert printed["format_version"] == 1
    for name, path in ("prices", prices), ("fleet", fleet):
        assert printed["inputs"][name]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert json.loads(run(*shlex.split(printed["command"])[2:], "--json").stdout) == printed

    with (out / "schedule.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:2] == ["vehicle", "12:00"]
    assert [row[0] for row in rows] == ["'=1+1", 'Zoë, "2"']
    energy = np.array([row[1:] for row in rows], dtype=float)
    np.testing.assert_allclose(energy.sum(axis=1), [40, 25], atol=1e-7)
    nights = pd.read_csv(prices).iloc[12:-12, 1].to_numpy().reshape(-1, 24)
    bills = nights @ energy.sum(axis=0) / 1000
    kept = np.setdiff1d(np.arange(printed["scenarios"]), printed["compression"])
    assert bills[kept].max() < printed["cap"]
    assert np.abs(bills[printed["compression"]] - printed["cap"]).min() < 1e-7


def test_earlier_results_and_inputs_are_kept(tmp_path, prices):
    earlier = write(tmp_path, ["earlier"], "report.html")
    refused = run(prices, "--out", tmp_path)
    assert refused.exit_code == 1 and "--overwrite" in refused.stderr
    assert earlier.read_text() == "earlier\n" and not (tmp_path / "schedule.csv").exists()
    fleet = write(tmp_path, FLEET, "schedule.csv")
    assert "is an input" in run(prices, "--fleet", fleet, "--out", tmp_path, "--overwrite").stderr
    assert run("--out", tmp_path, "--overwrite").exit_code == 0
    assert "Charging plan" in earlier.read_text(encoding="utf-8")


def test_a_failed_write_changes_nothing(tmp_path):
    earlier = write(tmp_path, ["earlier"], "a.txt")
    with pytest.raises(ModelError, match="cannot write"):
        write_files(tmp_path, {"a.txt": "new", "no/such/folder.txt": "new"}, overwrite=True)
    assert os.listdir(tmp_path) == ["a.txt"] and earlier.read_text() == "earlier\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column cost", "'cost' is not a column"),
        ("--vehicles 0", "at least 1"),
        ("--vehicles 1000000000", "limit is 200,000"),
        ("--beta 2", "beta"),
        ("--risk high", "like 0.05 or 5%"),
        ("--tariff nan", "tariff"),
        ("--impact -1", "impact"),
        ("--day-start 25", "0 to 23"),
        ("--where DK1", "NAME=VALUE"),
        ("--power 11", "needs --fleet"),
        ("--fleet absent.csv", "absent.csv: cannot be read"),
    ],
)
def test_bad_input_gets_a_message(prices, options, message):
    result = run(prices, *options.split())
    assert result.exit_code != 0 and result.stdout == ""
    assert message in result.stderr


def test_nothing_is_guessed_or_ignored(tmp_path):
    assert "needs a file of PRICES" in run("--site-limit", 100).stderr
    path = tidy_file(tmp_path, history(zone="UTC"), "time,SpotPriceDKK")
    assert "--unit DKK/MWh" in run(path).stderr
    assert json.loads(run(path, "--unit", "MWh", "--json").stdout)["currency"] == "DKK"
    local = [path, "--unit", "MWh", "--fleet", write(tmp_path, FLEET, "fleet.csv")]
    assert "--timezone" in run(*local).stderr
    assert "Europe/Copenhagen" in run(*local, "--timezone", "Europe/Copenhagen").stdout


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from games.cli import main; main(['ev', '--help'], standalone_mode=False);"
        "sys.exit(len({'numpy', 'scipy', 'pandas', 'tqdm'} & set(sys.modules)))"
    )
    assert python(code, capture_output=True).returncode == 0


def test_only_the_report_needs_matplotlib(tmp_path, prices, monkeypatch):
    code = "import sys; sys.modules['matplotlib'] = None; from games.cli import main; main()"
    result = python(code, "ev", prices, capture_output=True)
    assert (result.returncode, result.stderr) == (0, "")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run("--out", tmp_path / "plan").stderr


def test_progress_shows_on_a_terminal(prices):
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    code = "from games.cli import main; main()"
    result = python(code, "ev", prices, "--json", stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while chunk := file.read(4096):
            shown += chunk
    assert b"Planning" in shown and b"Backtesting" in shown
    assert json.loads(result.stdout)["scenarios"] == 80

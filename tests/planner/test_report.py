"""The plots, and the report in a real browser."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure

from games.files import Fleet
from games.planning import Market, plan_charging, plots
from tests.planner.samples import independent_days

NAMES = ["<b id='bold'>van</b>", r"$\frac{a$ & 電車", "{{ 7 * 7 }}"]

# Runs in a page of the test's own, and measures the report as the browser laid it out.
PROBE = """<!DOCTYPE html><iframe src="report.html" width="400" height="800" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  const drawn = all('figure svg').filter(svg => svg.getBoundingClientRect().height > 50);
  document.body.textContent = [
    'figures=' + drawn.length,
    'overflow=' + (page.documentElement.scrollWidth > 400),
    'markup=' + all('#bold').length,
    'names=' + all('#vehicles td:first-child').map(cell => cell.textContent).join('|'),
    page.querySelector('#guarantee').innerText,
  ].join(' ');
"></iframe>"""


@pytest.fixture(scope="module")
def plan():
    fleet = Fleet(NAMES, [18, 21.5, 8], [7, 6, 17], energy=[40, 25, 30], power=11)
    return plan_charging(independent_days(), fleet, Market(site_limit=15), risk=0.25)


@pytest.fixture(scope="module")
def report(plan, tmp_path_factory):
    return plan.save(tmp_path_factory.mktemp("plan"))[-1]


def test_plots_draw_the_plan_on_the_axes_given(plan):
    load, schedule, bills, backtest, tradeoff = Figure().subplots(5)
    assert plots.plot_load(plan, load) is load
    np.testing.assert_allclose(load.patches[0].get_data().values, plan.load)
    image = plots.plot_schedule(plan, schedule).images[0].get_array()
    np.testing.assert_allclose(image.filled(0), plan.schedule.iloc[[2, 0, 1]], atol=1e-9)
    assert plots.plot_bills(plan, bills).patches[3].get_width() == pytest.approx(plan.cap)
    np.testing.assert_allclose(
        plots.plot_backtest(plan, backtest).lines[0].get_ydata(), plan.bills()
    )
    assert plots.plot_tradeoff(plan, tradeoff).lines[1].get_xydata().tolist() == [
        [plan.epsilon, plan.cap]
    ]


def test_the_report_is_self_contained_and_keeps_names_as_text(report):
    text = report.read_text(encoding="utf-8")
    page = BeautifulSoup(text, "html.parser")
    assert not page.select("script, link, #bold")
    assert {link[0] for link in re.findall(r'(?:href|src)="([^"]+)|url\(#', text) if link} <= set(
        "#d"
    )
    assert set(NAMES) <= {label.text for label in page.select("#schedule text")}


def test_the_report_loads_in_a_browser(plan, report, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        pytest.skip("chromium is not on PATH")
    probe = report.with_name("probe.html")
    probe.write_text(PROBE, encoding="utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    )
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path}", probe.as_uri()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert BeautifulSoup(dom.stdout, "html.parser").body.text.strip() == (
        f"figures=5 overflow=false markup=0 names={'|'.join(NAMES)} {plan.to_dict()['statement']}"
    )

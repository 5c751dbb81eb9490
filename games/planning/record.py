"""A plan as JSON, and as a folder of files."""

import json
from dataclasses import asdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from games.files.output import as_csv, check_free, write_files
from games.files.tables import FilePath
from games.planning import wording
from vilab.core.errors import ModelError

if TYPE_CHECKING:
    from games.planning.plan import Plan

FORMAT_VERSION = 1
FILES = ("schedule.csv", "certificate.json", "report.html")


def as_dict(plan: "Plan") -> dict[str, Any]:
    """Plain numbers, strings and lists. Scenario indices count the whole days from 0."""
    certificate = plan.certificate
    return {
        "format_version": FORMAT_VERSION,
        "vilab_version": version("vilab"),
        "statement": f"{wording.guarantee(plan)} {wording.target(plan)}".strip(),
        "cap": plan.cap,
        "currency": plan.unit.currency or None,
        "epsilon": plan.epsilon,
        "beta": plan.beta,
        "scenarios": certificate.samples,
        "compression": list(certificate.compression),
        "deciding_days": [plan.days[day] for day in plan.deciding],
        "discarded_days": [plan.days[day] for day in certificate.discarded],
        "residual": float(certificate.equilibrium.residual),
        "rule": certificate.rule,
        "bound": certificate.bound,
        "assumptions": certificate.to_dict()["assumptions"],
        "vehicles": len(plan.fleet),
        "load_kw": plan.load.to_dict(),
        **_checks(plan),
        "settings": {
            "beta": plan.beta,
            "risk": plan.risk,
            "unit": str(plan.unit),
            **({} if plan.market is None else asdict(plan.market)),
        },
        "inputs": {
            "prices": {"days": len(plan.days), "first": plan.days[0], "last": plan.days[-1]}
            | plan.prices.attrs,
            "fleet": plan.fleet.source | {"notes": list(plan.fleet.notes)},
        },
    }


def _checks(plan: "Plan") -> dict[str, Any]:
    test, rolling, daily = plan.backtest, plan.rolling, plan.daily
    return {
        "backtest": test
        and {
            "certified_epsilon": test.certificate.epsilon,
            "days": len(test.tested),
            "exceeded": [plan.days[day] for day in test.exceeded],
            "p_value": test.p_value,
            "contradicted": test.contradicted,
        },
        "rolling_backtest": rolling
        and {
            "windows": len(rolling.windows),
            "days": rolling.costs.size,
            "rate": rolling.rate,
            "contradicted": rolling.contradicted,
        },
        "daily_cap": daily
        and {
            "target": daily.epsilon,
            "days": daily.exceeded.size,
            "rate": daily.rate,
            "step": daily.step,
            "next_cap": daily.next_cap,
        },
    }


def as_json(record: dict[str, Any]) -> str:
    """Strict JSON, in ASCII so that any terminal can print it."""
    return json.dumps(record, indent=2, allow_nan=False, default=str)


def check_can_save(folder: FilePath, overwrite: bool, inputs: list[Any]) -> None:
    """Refuse now what would fail after the work, and never replace one of the `inputs`."""
    sources = {Path(path).resolve() for path in inputs if path}
    for path in (Path(folder, name) for name in FILES):
        if path.resolve() in sources:
            raise ModelError(f"{path} is an input; choose another folder for the results")
    check_free(folder, FILES, overwrite)
    if find_spec("matplotlib") is None:
        raise ModelError("the report needs Matplotlib; install it with: pip install matplotlib")


def save(
    plan: "Plan", folder: FilePath, overwrite: bool, record: dict[str, Any] | None = None
) -> list[Path]:
    """Write `FILES`. The `record` is the plan's own, unless the caller has added to it."""
    check_can_save(
        folder, overwrite, [plan.prices.attrs.get("file"), plan.fleet.source.get("file")]
    )
    from games.planning.report import render

    record = record or as_dict(plan)
    texts = (as_csv(plan.schedule.round(9) + 0.0), as_json(record) + "\n", render(plan, record))
    return write_files(folder, dict(zip(FILES, texts, strict=True)), overwrite)

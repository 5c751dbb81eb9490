"""``vilab ev``: plan a fleet's charging, and certify its bill."""

import io
import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from games.cli.progress import stages

if TYPE_CHECKING:
    from games.planning import Plan

_WITHOUT_PRICES = {"vehicles", "seed", "beta", "risk", "out", "overwrite", "json"}
_FLEET_ONLY = {"fleet_column", "fleet_day", "fleet_sheet", "power"}
_OUTPUT_ONLY = {"out", "overwrite", "json"}


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} must have the form NAME=VALUE")
    return name.strip(), value.strip()


def _fraction(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{text!r} must be written like 0.05 or 5%") from None


def _share(text: str) -> float | str:
    return "1/N" if text.upper() == "1/N" else _fraction(text)


def _hour(text: str) -> int:
    hour = text.removesuffix(":00")
    if not hour.isdecimal() or int(hour) > 23:
        raise ValueError(f"{text!r} must be a whole hour from 0 to 23, like 12 or 12:00")
    return int(hour)


def _option(name: str, metavar: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(name, metavar=metavar, help=help, show_default="default" in more, **more)


@click.command(short_help="Plan a fleet's charging, and certify a cap on its bill.")
@click.argument("prices", required=False)
@_option("--column", "NAME", "The column of prices, or words of its name.")
@_option(
    "--where", "NAME=VALUE", "Keep only these rows, such as a zone's.", type=_pair, multiple=True
)
@_option("--unit", "UNIT", "EUR/MWh, ct/kWh and so on, if the file does not say.")
@_option("--since", "DATE", "The first day to use, like 2023-01-01.")
@_option("--until", "DATE", "The last day to use.")
@_option("--day-start", "HOUR", "When a day starts. [default: when fewest are in]", type=_hour)
@_option("--slot-minutes", "N", "The length of a slot. [default: the file's shortest]", type=int)
@_option("--timezone", "ZONE", "The site's clock, if the file has another: Europe/Berlin.")
@_option("--time-column", "NAME", "The column of times.")
@click.option(
    "--times-end/--times-start", default=None, help="Which end of its period a time marks."
)
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024.")
@_option("--decimal", "[.|,]", "The decimal mark.", type=click.Choice([".", ","]))
@_option("--sheet", "NAME", "The sheet of prices in a workbook.")
@_option("--fleet", "FILE", "A table of vehicles, or a log of charging sessions.")
@_option(
    "--fleet-column",
    "ROLE=NAME",
    "The column of name, arrival, departure, energy, power or count.",
    type=_pair,
    multiple=True,
)
@_option("--fleet-day", "DATE", "Take a log's sessions of this day as the fleet.")
@_option("--fleet-sheet", "NAME", "The sheet of vehicles in a workbook.")
@_option("--power", "KW", "The power of vehicles for which the file gives none.", type=float)
@_option("--vehicles", "N", "Generate so many, or resize the fleet. [default: 20]", type=int)
@_option("--seed", "N", "Seeds what is generated or drawn.", type=click.IntRange(0), default=0)
@_option("--tariff", "X", "Congestion: money a kWh, for each kW a vehicle.", default=0.004)
@_option("--share", "X", "Of the bill that each vehicle feels, or 1/N.", type=_share, default="1")
@_option("--impact", "X", "The rise in the price of a MWh for each MW drawn.", default=0.0)
@_option("--site-limit", "KW", "The most that the fleet may draw.", type=float)
@_option("--beta", "X", "The chance that the certificate is wrong.", default=1e-6)
@_option("--risk", "X", "Accept this risk, such as 10%, for a lower cap.", type=_fraction)
@click.option("--no-rolling", is_flag=True, help="Skip the rolling backtest.")
@_option("--out", "DIR", "Write schedule.csv, certificate.json and report.html here.")
@click.option("--overwrite", is_flag=True, help="Replace earlier results in DIR.")
@click.option("--json", is_flag=True, help="Print the certificate as JSON.")
@click.pass_context
def ev(ctx: click.Context, /, **options: Any) -> None:
    """Plan a fleet's charging on the price history in PRICES, and certify a cap on its daily bill.

    PRICES is a CSV file or a workbook, as downloaded. The plan is made on the first 80% of the
    days and backtested on the rest. Without PRICES, this runs the paper's example on generated
    scenarios.

    \b
      vilab ev prices.csv --column price_eur_per_mwh --vehicles 100
      vilab ev prices.xlsx --fleet vans.csv --site-limit 150 --risk 10% --out plan
    """
    given = [p for p in ctx.command.params if _is_given(ctx, p)]
    _check_together(given, options)
    from games.planning import record

    out, history = options["out"], options["prices"] is not None
    if out is not None:
        record.check_can_save(out, options["overwrite"], [options["prices"], options["fleet"]])
    written = []
    with stages(1 + history * (2 - options["no_rolling"]) + (out is not None)) as begin:
        plan = _plan(options, begin)
        result = plan.to_dict() | {"seed": options["seed"], "command": _command(given, options)}
        if out is not None:
            begin("Writing the report")
            written = record.save(plan, out, options["overwrite"], result)
    if options["json"]:
        click.echo(record.as_json(result))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # names may not fit the terminal's encoding
        click.echo(plan)
        if written:
            click.echo("\n".join(["", *(f"Wrote {click.format_filename(p)}" for p in written)]))


def _plan(options: dict[str, Any], begin: Callable[[str], None]) -> "Plan":
    from games.files import Fleet, read_fleet, read_prices
    from games.planning import Market, plan_charging, plan_example

    def pick(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names}

    vehicles, seed = options["vehicles"], options["seed"]
    size = 20 if vehicles is None else vehicles
    if options["prices"] is None:
        return plan_example(size, seed=seed, progress=begin, **pick("beta", "risk"))

    begin("Reading")
    spelling = pick("timezone", "day_first", "decimal")
    if options["fleet"] is None:
        fleet = Fleet.generated(size, seed)
    else:
        fleet = read_fleet(
            options["fleet"],
            dict(options["fleet_column"]),
            power=options["power"],
            day=options["fleet_day"],
            sheet=options["fleet_sheet"],
            **spelling,
        )
        fleet = fleet if vehicles is None else fleet.resized(vehicles, seed)
    share = 1 / len(fleet) if options["share"] == "1/N" else options["share"]
    market = Market(share=share, **pick("tariff", "impact", "site_limit"))
    prices = read_prices(
        options["prices"],
        where=dict(options["where"]),
        day_start=fleet.quietest_hour() if options["day_start"] is None else options["day_start"],
        **pick("column", "since", "until", "slot_minutes", "time_column", "times_end", "sheet"),
        **spelling,
    )
    return plan_charging(
        prices,
        fleet,
        market,
        rolling=not options["no_rolling"],
        progress=begin,
        **pick("unit", "beta", "risk"),
    )


def _is_given(ctx: click.Context, parameter: click.Parameter) -> bool:
    return ctx.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE


def _check_together(given: list[click.Parameter], options: dict[str, Any]) -> None:
    """Refuse an option that would be ignored."""
    for parameter in given:
        if options["prices"] is None and parameter.name not in _WITHOUT_PRICES:
            raise click.UsageError(f"{parameter.opts[0]} needs a file of PRICES")
        if options["fleet"] is None and parameter.name in _FLEET_ONLY:
            raise click.UsageError(f"{parameter.opts[0]} needs --fleet")
    for name in ("where", "fleet_column"):
        if len(dict(options[name])) < len(options[name]):
            raise click.UsageError(f"--{name.replace('_', '-')} gives one name two values")


def _command(given: list[click.Parameter], options: dict[str, Any]) -> str:
    """The command line that makes this plan again."""
    words = ["vilab", "ev"]
    for parameter in given:
        value = options[parameter.name or ""]
        if parameter.name in _OUTPUT_ONLY:
            continue
        if isinstance(parameter, click.Argument):
            words.append(value)
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        else:
            for each in map("=".join, value) if parameter.multiple else [str(value)]:
                words += [parameter.opts[0], each]
    return shlex.join(words)

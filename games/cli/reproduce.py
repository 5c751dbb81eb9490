"""``vilab reproduce``: rebuild the paper's study."""

from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import click

from games.cli.progress import stages

_COUNT = click.IntRange(min=1)


@click.command(short_help="Rebuild the paper's study.", context_settings={"show_default": True})
@click.option("--runs", type=_COUNT, default=50, help="Games for the table and for each point.")
@click.option("--fresh", type=_COUNT, default=20_000, help="Scenarios to measure each risk on.")
@click.option("--beta", type=float, default=1e-6, help="The chance that a bound is wrong.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="It fixes every number.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Processes to use.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="reproduction",
    help="The folder for the plots.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not tables.")
def reproduce(
    runs: int, fresh: int, beta: float, seed: int, workers: int, out: Path, as_json: bool
) -> None:
    """Tabulate compression size, observed risk and bounds, and plot the size against n and N."""
    import json
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from games.reproduce import STAGES
    from games.reproduce import reproduce as run

    pool = ProcessPoolExecutor(workers, get_context("spawn")) if workers > 1 else nullcontext()
    with pool as executor, stages(STAGES) as begin:
        study = run(runs, fresh, beta, seed, executor=executor, begin=begin)
    click.echo(json.dumps(study.to_dict()) if as_json else study)

    if find_spec("matplotlib") is None:
        click.echo("\nThe plots need Matplotlib; install it with: pip install matplotlib", err=True)
        return
    # The name holds all that the plots depend on, so no other study's plots are replaced.
    path = out / f"compression-seed{seed}-runs{runs}.png"
    try:
        out.mkdir(parents=True, exist_ok=True)
        study.figure().savefig(path, dpi=150)
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None
    click.echo(f"\nThe plots are in {path}", err=True)

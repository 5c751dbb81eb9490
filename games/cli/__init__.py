"""The ``vilab`` command. Its modules import nothing heavy until a command runs."""

from typing import Any

import click

from games.cli.ev import ev
from games.cli.reproduce import reproduce
from vilab.core.errors import ModelError, SolveError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ModelError, SolveError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vilab")
def main() -> None:
    """Certified equilibria of charging games."""


main.add_command(ev)
main.add_command(reproduce)

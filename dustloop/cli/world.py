"""`world`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dustloop.cli import options, output
from dustloop.hal.files import write_new
from dustloop.sim.worlds.text import format_world
from dustloop.trial import Stage


def world(
    name: Annotated[str, Argument(metavar="WORLD", help=options.WORLD_HELP)],
    seed: options.SeedOption = 0,
    dirt: options.DirtOption = None,
    cell: options.CellOption = None,
    home: options.HomeOption = None,
    profile: options.ProfileOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save it as a new text world, to edit or keep.")
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show a world, or convert it to text."""
    home_m = options.parse_home(home)
    spec = Stage.resolve([], name, dirt=dirt, cell_m=cell, home_m=home_m, profile=profile).world
    assert spec is not None
    built = spec.build(seed)
    if out:
        write_new(out, format_world(built).encode())

    if as_json:
        facts = {"free_cells": len(built.floor), "dirt": len(built.dirt), "cell_m": built.cell_m}
        pixels = {"pixels": spec.pixels} if spec.pixels else {}
        output.print_json({"rows": built.rows, **facts, **pixels})
        return
    print(format_world(built), end="", flush=True)
    output.tell(f"{len(built.floor):,} free cells, {len(built.dirt):,} with dirt.")
    if spec.pixels:
        counts = "{free:,} free, {occupied:,} occupied and {unknown:,} unknown"
        output.tell(f"Of {{width}} by {{height}} pixels, {counts}.".format(**spec.pixels))

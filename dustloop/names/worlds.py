"""What `--world` takes, with `--dirt`, `--cell` and `--home`."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

from dustloop.hal.cells import DEFAULT_CELL_M, MIN_CELL_M, check_cell_size
from dustloop.hal.errors import InputError, unknown
from dustloop.hal.profile import Profile
from dustloop.names.recipe import Recipe, split_options
from dustloop.sim.seeds import stream
from dustloop.sim.world import World
from dustloop.sim.worlds.classes import square
from dustloop.sim.worlds.text import load_text_world

DEFAULT_WORLD = "square"
_CLASSES = {"square": square}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorldSpec:
    """A file is read once; each seed then draws its own world."""

    label: str
    source: Recipe | World
    cell_m: float
    dirt_chance: float | None = None
    pixels: dict[str, int] | None = None

    def build(self, seed: int) -> World:
        rng = stream(seed, "world")
        if isinstance(self.source, Recipe):
            world: World = self.source.factory(**self.source.arguments({"rng": rng}))
        else:
            world = self.source
        if self.dirt_chance is not None:
            world = world.with_dirt(self.dirt_chance, rng)
        return world if world.cell_m == self.cell_m else replace(world, cell_m=self.cell_m)


def resolve_world(
    world: str | os.PathLike[str] | World,
    body_radius_m: float = Profile.body_radius_m,
    dirt: float | None = None,
    cell_m: float | None = None,
    home_m: tuple[float, float] | None = None,
) -> WorldSpec:
    if cell_m is not None:
        check_cell_size(cell_m)
    if isinstance(world, World):
        return WorldSpec("built-in", world, world.cell_m)
    label = os.fspath(world)
    path = Path(os.path.expanduser(label))  # noqa: PTH111 (pathlib raises for an unknown user)
    if path.suffix.lower() in (".yaml", ".yml"):
        from dustloop.sim.worlds.ros import load_ros_map  # OpenCV is slow to import.

        floor_map = load_ros_map(path)
        laid = floor_map.to_world(cell_m or MIN_CELL_M, body_radius_m, home_m)
        return WorldSpec(label, laid, laid.cell_m, dirt, floor_map.pixel_counts())
    if home_m is not None:
        raise InputError("--home is for ROS maps. Other worlds have a home already; leave it out.")

    name, _, rest = label.strip().partition(":")
    if isinstance(world, str) and name.lower() in _CLASSES:
        options = split_options(rest.lower(), ",")
        if dirt is not None:
            if "dirt" in options:
                raise InputError("dirt is given twice, in --world and as --dirt. Remove one.")
            options["dirt"] = str(dirt)
        recipe = Recipe.check(name, _CLASSES[name.lower()], options, ["rng"])
        return WorldSpec(label, recipe, cell_m or DEFAULT_CELL_M)

    if path.suffix.lower() in (".pgm", ".png"):
        raise InputError(f"{path} is an image, which has no scale. Give the map's YAML file.")
    if name.replace("-", "").isalpha() and len(name) > 1 and not path.exists():
        raise unknown("world", name, _CLASSES, ", or give a text world or a ROS map's YAML file")
    drawn = load_text_world(path)
    if drawn.dirt and dirt is not None:
        _log.warning("%s has dirt of its own, so --dirt adds none", path)
    return WorldSpec(label, drawn, cell_m or drawn.cell_m, None if drawn.dirt else dirt)

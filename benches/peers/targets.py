#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Measure the CPU backend against the targets that need no peer. The exit status is 1 if one is missed."""

import argparse
import json
import operator
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import scenes
from race import Figures, timed

BOUNDS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}


class Result(NamedTuple):
    name: str
    value: float
    bound: str
    target: float
    detail: str = ""


class Gpurt(NamedTuple):
    program: str
    directory: Path

    def render(self, scene: str | Path, output: str = "image.ppm", **options: int) -> Figures:
        """gpurt's report, with the whole process's `wall` and `rss_mib`."""
        flags = [f"--{key}={value}" for key, value in options.items()]
        command = [self.program, "render", str(scene), "--backend=cpu", "--json", "-o", str(self.directory / output)]
        process = timed("gpurt", [*command, *flags])
        return json.loads(process.stdout) | {"wall": process.wall, "rss_mib": process.rss_mib}

    def fastest(self, jobs: list[tuple[str | Path, dict[str, int]]]) -> list[float]:
        """Each job's least render time of three, interleaved so that a busy spell falls on all."""
        rounds = [
            [self.render(scene, "image.ppm", **flags)["render_seconds"] for scene, flags in jobs] for _ in range(3)
        ]
        return [min(times) for times in zip(*rounds, strict=True)]


def start(gpurt: Gpurt) -> Iterator[Result]:
    walls = [gpurt.render("spheres", width=64, height=64, samples=1)["wall"] for _ in range(21)]
    yield Result("64x64, one sample, whole process, ms", 1000 * statistics.median(walls), "under", 30)


def write(gpurt: Gpurt) -> Iterator[Result]:
    for kind in ("ppm", "png"):  # one sample is noisy, which is the hardest to compress
        report = gpurt.render("spheres", f"image.{kind}", width=3840, height=2160, samples=1)
        yield Result(f"writing a 4K {kind.upper()}, s", report["write_seconds"], "under", 0.3)


def threads(gpurt: Gpurt) -> Iterator[Result]:
    one, two = gpurt.fastest([("spheres", {"samples": 16, "threads": count}) for count in (1, 2)])
    yield Result("two threads against one", one / two, "at least", 1.9, f"{one:.3f} s, {two:.3f} s")


def knot(w: scenes.Writer, rings: int, sides: int) -> None:
    w.view([0, 1, 4], look_at=[0, 1, 0], fov=40)
    w.table("sky", type="gradient")
    w.stand(w.knot("knot", rings, sides), w.paint(), [0, 0, 0], 1)


def triangles(gpurt: Gpurt) -> Iterator[Result]:
    reports = []
    for rings, sides in ((2500, 200), (8000, 625)):  # one name gives one knot, at two resolutions
        scene = scenes.write(gpurt.directory / "triangles.toml", partial(knot, rings=rings, sides=sides))
        reports.append(min((gpurt.render(scene) for _ in range(2)), key=lambda report: report["load_seconds"]))
    for name, key, unit, target in (("load time", "load_seconds", "s", 12), ("peak memory", "rss_mib", "MiB", 10)):
        small, large = (report[key] for report in reports)
        detail = f"{small:.4g} {unit}, {large:.4g} {unit}"
        yield Result(f"10 million triangles against 1, {name}", large / small, "at most", target, detail)


def lamps(gpurt: Gpurt) -> Iterator[Result]:
    jobs: list[tuple[str | Path, dict[str, int]]] = []
    for count in (100, 10_000):  # one name gives one room
        scene = scenes.write(gpurt.directory / "lamps.toml", partial(scenes.interior, lamps=count))
        jobs.append((scene.rename(scene.with_stem(f"lamps{count}")), {"samples": 8}))
    few, many = gpurt.fastest(jobs)
    yield Result("10,000 lamps against 100, time per sample", many / few, "under", 2, f"{few:.3f} s, {many:.3f} s")


def main() -> None:
    measures = {measure.__name__: measure for measure in (start, write, threads, triangles, lamps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpurt", required=True, metavar="PATH")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    args = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as directory:
        for name in args.only:
            for figure, value, bound, target, detail in measures[name](Gpurt(args.gpurt, Path(directory))):
                met = BOUNDS[bound](value, target)
                missed |= not met
                goal, verdict = f"{bound} {target}", "met" if met else "MISSED"
                print(f"{figure:44}{value:7.3g}  {goal:14}{verdict:8}{detail}".rstrip(), flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()

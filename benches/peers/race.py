#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Render gpurt scenes in the peers and in gpurt, and compare speed, noise, memory and bias."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

type Figures = dict[str, float]

HERE = Path(__file__).resolve().parent
PEERS = {  # the first one raced is the yardstick for bias
    "mitsuba-llvm": [sys.executable, "-B", f"{HERE}/peer_mitsuba.py", "--backend", "llvm_ad_rgb"],
    "mitsuba-scalar": [sys.executable, "-B", f"{HERE}/peer_mitsuba.py", "--backend", "scalar_rgb"],
    "cycles": [sys.executable, "-B", f"{HERE}/peer_cycles.py"],
}
RANKED = {"msamples_s": 1, "noise": -1, "efficiency": 1, "wall_s": -1, "rss_mib": -1}  # -1: less is better
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


class Process(NamedTuple):
    stdout: str
    stderr: str
    wall: float
    rss_mib: float


class Run(NamedTuple):
    pixels: NDArray
    samples: int
    load: float
    render: float
    wall: float
    rss_mib: float


def read_pfm(path: Path) -> NDArray:
    _, size, scale, data = path.read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(data, "<f4" if float(scale) < 0 else ">f4").reshape(height, width, 3)[::-1].astype(float)


def save_png(pixels: NDArray, path: Path) -> None:
    linear = pixels.clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    Image.fromarray((255 * encoded).round().astype("u1")).save(path)


def timed(name: str, command: list[str], directory: Path | None = None) -> Process:
    with tempfile.NamedTemporaryFile() as rss:
        # GNU time, because a direct child would inherit this process's own peak RSS.
        command = ["time", "-f", "%M", "-o", rss.name, *command]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        wall = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{name} failed with status {done.returncode}:\n{done.stderr}")
        return Process(done.stdout, done.stderr, wall, int(rss.read()) / 1024)


def run(name: str, command: list[str], seed: int) -> Run:
    with tempfile.TemporaryDirectory() as directory:
        image = Path(directory) / "image.pfm"
        stdout, _, wall, rss_mib = timed(name, [*command, "-o", str(image), "--seed", str(seed)])
        report, pixels = json.loads(stdout), read_pfm(image)
    load, render = report["load_seconds"], report["render_seconds"]
    if not np.isfinite(pixels).all():
        sys.exit(f"{name} wrote pixels that are not finite")
    if render <= 0 or load + render > wall:
        sys.exit(f"{name} reports {load:.3f} s loading and {render:.3f} s rendering, but ran for {wall:.3f} s")
    if name == "gpurt" and load + render < 0.9 * wall - 0.1:
        print(f"warning: gpurt accounts for only {load + render:.2f} s of its {wall:.2f} s", file=sys.stderr)
    return Run(pixels, report["samples"], load, render, wall, rss_mib)


def blur(image: NDArray) -> NDArray:
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).mean((3, 4))


def noise(a: NDArray, b: NDArray, reference: NDArray) -> float:
    """The relative variance of one render, without the worst 0.1% of pixels."""
    variance = np.sort(((a - b) ** 2 / 2 / (reference**2 + 0.01)).mean(-1), axis=None)
    return variance[: variance.size - variance.size // 1000].mean()


def blocks(image: NDArray) -> NDArray:
    """Mean colours over an 8 by 8 grid."""
    return np.array([[cell.mean((0, 1)) for cell in np.array_split(row, 8, 1)] for row in np.array_split(image, 8)])


def bias(image: NDArray, yardstick: NDArray) -> Figures:
    return {
        "luminance": (image @ LUMINANCE).mean() / (yardstick @ LUMINANCE).mean(),
        "block_rms": np.sqrt(np.mean((blocks(image - yardstick) / (blocks(yardstick) + 0.01)) ** 2)),
    }


def race(commands: dict[str, list[str]], scene: Path, samples: int, keep: Path | None) -> dict[str, Figures]:
    pairs: dict[str, list[Run]] = {name: [] for name in commands}
    for seed in (1, 2):  # interleaved, so that a busy spell does not fall on both of one renderer's runs
        for name, command in commands.items():
            pairs[name].append(run(name, [*command, "--samples", str(samples)], seed))
    means = {name: (a.pixels + b.pixels) / 2 for name, (a, b) in pairs.items()}
    reference, yardstick = blur(np.mean(list(means.values()), axis=0)), next(iter(means.values()))
    table = {}
    for name, (a, b) in pairs.items():
        if keep:
            save_png(a.pixels, keep / f"{scene.stem}-{name}.png")
        variance, seconds = noise(a.pixels, b.pixels, reference), min(a.render, b.render)
        if variance == 0:
            sys.exit(f"{name} gave the same pixels for two seeds, so its noise cannot be measured")
        table[name] = {
            "samples": a.samples,
            "load_s": min(a.load, b.load),
            "render_s": seconds,
            "msamples_s": a.pixels[..., 0].size * a.samples / seconds / 1e6,
            "noise": variance,
            "efficiency": 1 / (variance * seconds),
            "wall_s": min(a.wall, b.wall),
            "rss_mib": max(a.rss_mib, b.rss_mib),
        } | bias(means[name], yardstick)
    return table


def lead(table: dict[str, Figures]) -> Figures:
    """gpurt against the best peer on each figure; above 1, gpurt is ahead."""
    ours, peers = table["gpurt"], [row for name, row in table.items() if name != "gpurt"]
    return {key: min((ours[key] / peer[key]) ** sign for peer in peers) for key, sign in RANKED.items()}


def show(scene: Path, table: dict[str, Figures]) -> None:
    columns = list(next(iter(table.values())))
    print(f"{scene.stem:15}" + "".join(f"{key:>11}" for key in columns))
    for name, row in table.items():
        print(f"{name:15}" + "".join(f"{row[key]:11.4g}" if key in row else " " * 11 for key in columns).rstrip())
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path, metavar="SCENE.toml")
    parser.add_argument("--gpurt", metavar="PATH")
    parser.add_argument("--backend", default="cpu", help="gpurt's backend (default: cpu)")
    parser.add_argument("--peers", type=lambda text: text.split(","), default=[], help=f"any of {','.join(PEERS)}")
    parser.add_argument("--samples", type=int, default=16, help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save a PNG from each renderer")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.peers) - set(PEERS):
        parser.error(f"unknown peers {sorted(unknown)}: choose from {', '.join(PEERS)}")
    for scene in args.scenes:
        if not scene.is_file():
            parser.error(f"no such scene: {scene}")
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)

    tables, summary = {}, {}
    for scene in args.scenes:
        commands = {name: [*command, str(scene)] for name, command in PEERS.items() if name in (args.peers or PEERS)}
        if not args.peers and scene.read_text().count("[[model]]") > 200:
            print(
                f"{scene.stem}: mitsuba-llvm is slow to load instances; name it in --peers to race it", file=sys.stderr
            )
            del commands["mitsuba-llvm"]
        if args.gpurt:
            commands["gpurt"] = [args.gpurt, "render", str(scene), "--backend", args.backend, "--json"]
        table = tables[str(scene)] = race(commands, scene, args.samples, args.keep)
        if args.gpurt:
            table["gpurt/best"] = lead(table)
        if not args.json:
            show(scene, table)
    if args.gpurt:
        leads = {key: [table["gpurt/best"][key] for table in tables.values()] for key in RANKED}
        summary = {key: {"geomean": statistics.geometric_mean(x), "worst": min(x)} for key, x in leads.items()}
    if args.json:
        print(json.dumps({"scenes": tables, "summary": summary}, indent=2))
    elif summary:
        cells = (f"{key} {x['geomean']:.2f} ({x['worst']:.2f})" for key, x in summary.items())
        print("gpurt/best, geometric mean (worst), above 1 is ahead:", ", ".join(cells))


if __name__ == "__main__":
    main()

#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Race gpurt's `whitted` integrator against POV-Ray, with the same scene, camera rays, depth and threads."""

import argparse
import json
import os
import re
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from PIL import Image

import peer_povray
from adapter import linear
from race import HERE, Figures, bias, show, timed

TARGET = 4
CLOSE_LEVELS = 2


def statistic(log: str, pattern: str) -> float:
    return float(re.findall(pattern, log)[-1])


def povray(source: str, image: Path, width: int, height: int, grid: int, threads: int) -> Figures:
    image.with_suffix(".pov").write_text(source)
    # A threshold of 0 gives every pixel its central ray and a jittered grid of them.
    flags = [f"+W{width}", f"+H{height}", "+AM1", "+A0.0", f"+R{grid}", f"+WT{threads}", "-D", "-V", "+FP"]
    command = ["povray", f"{image.stem}.pov", f"+O{image.name}", "File_Gamma=sRGB", *flags]
    _, log, wall, rss_mib = timed("povray", command, image.parent)
    rays = statistic(log, r"Pixels:\s+(\d+)") + statistic(log, r"Samples:\s+(\d+)")
    all_rays = statistic(log, r"\nRays:\s+(\d+)") + sum(map(int, re.findall(r"Shadow Ray Tests:\s+(\d+)", log)))
    return {
        "samples": rays / (width * height),
        "mrays": all_rays / 1e6,
        "render_s": statistic(log, r"Trace Time:.*\(([\d.]+) seconds\)"),
        "wall_s": wall,
        "rss_mib": rss_mib,
    }


def gpurt(command: list[str], image: Path) -> Figures:
    stdout, _, wall, rss_mib = timed("gpurt", [*command, "--integrator=whitted", "--json", "-o", str(image)])
    report = json.loads(stdout)
    counts = {"samples": report["samples"], "mrays": report["rays"] / 1e6}
    return counts | {"render_s": report["render_seconds"], "wall_s": wall, "rss_mib": rss_mib}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", nargs="?", type=Path, default=HERE.parents[1] / "scenes/whitted.toml")
    parser.add_argument("--gpurt", required=True, metavar="PATH")
    parser.add_argument("--size", type=int, nargs=2, default=[1024, 768], metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--grid", type=int, default=4, choices=range(2, 10), help="1 + GRID² rays a pixel (default: 4)")
    parser.add_argument("--threads", type=int, default=os.process_cpu_count())
    parser.add_argument("--adc-bailout", type=float, default=1 / 255, help="default: POV-Ray's own, 1/255")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save a PNG from each renderer")
    args = parser.parse_args()
    width, height = args.size
    source = peer_povray.translate(tomllib.loads(args.scene.read_text()), width / height, args.adc_bailout)
    flags = [f"--width={width}", f"--height={height}", f"--samples={1 + args.grid**2}", f"--threads={args.threads}"]

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        table = {
            "gpurt": gpurt([args.gpurt, "render", str(args.scene), "--backend=cpu", *flags], directory / "gpurt.ppm"),
            "povray": povray(source, directory / "povray.ppm", width, height, args.grid, args.threads),
        }
        images = {name: np.array(Image.open(directory / f"{name}.ppm")) for name in table}

    for name, image in images.items():
        table[name] |= bias(linear(image), linear(images["povray"]))
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(args.keep / f"{args.scene.stem}-{name}.png")
    show(args.scene, table)
    error = np.abs(images["gpurt"].astype(int) - images["povray"])
    close = (error.max(-1) <= CLOSE_LEVELS).mean()
    print(f"pictures: {close:.1%} of pixels within {CLOSE_LEVELS} levels of 255, mean error {error.mean():.2f} levels")
    trace, whole = (table["povray"][key] / table["gpurt"][key] for key in ("render_s", "wall_s"))
    print(f"tracing: {trace:.2f}x POV-Ray (target: at least {TARGET}x); whole process: {whole:.2f}x")


if __name__ == "__main__":
    main()

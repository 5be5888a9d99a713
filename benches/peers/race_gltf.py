#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Race gpurt against Cycles on glTF models under a sky image, from the camera that gpurt chooses."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from numpy.typing import NDArray

from adapter import Table
from race import HERE, LUMINANCE, Figures, bias, read_pfm, run, save_png, show, timed

TARGET = 4


def camera_and_subject(gpurt: list[str], directory: Path) -> tuple[Table, NDArray]:
    """The camera that gpurt records in an EXR, and which pixels show the model."""
    for name in ("view.exr", "view.pfm"):
        timed("gpurt", [*gpurt, "--samples=1", "--aov=id", "-o", str(directory / name)])
    camera = re.findall(rb'"camera":(\{.*?\})', (directory / "view.exr").read_bytes())[0]
    return json.loads(camera), read_pfm(directory / "view.id.pfm")[..., 0] > 0


def race(model: Path, args: argparse.Namespace) -> None:
    sky = str(args.sky.resolve())
    settings = {"width": args.size, "height": args.size, "max_bounces": args.max_bounces}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    gpurt = [args.gpurt, "render", str(model), "--sky", sky, "--backend=cpu", "--exposure=0", "--json", *flags]

    with tempfile.TemporaryDirectory() as directory:
        camera, subject = camera_and_subject(gpurt, Path(directory))
        job = Path(directory) / "job.json"
        job.write_text(json.dumps({"model": str(model.resolve()), "sky": sky, "camera": camera, "render": settings}))
        commands = {"gpurt": gpurt, "cycles": [sys.executable, "-B", f"{HERE}/peer_cycles_gltf.py", str(job)]}
        runs = {name: run(name, [*command, f"--samples={args.samples}"], seed=1) for name, command in commands.items()}

    table: dict[str, Figures] = {}
    on_subject = {name: (result.pixels[subject] @ LUMINANCE).mean() for name, result in runs.items()}
    for name, result in runs.items():
        table[name] = {"render_s": result.render, "wall_s": result.wall, "rss_mib": result.rss_mib}
        table[name] |= bias(result.pixels, runs["cycles"].pixels) | {"subject": on_subject[name] / on_subject["cycles"]}
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            save_png(result.pixels, args.keep / f"{model.stem}-{name}.png")
    show(model, table)
    print(f"whole process: {runs['cycles'].wall / runs['gpurt'].wall:.2f}x Cycles (target: at least {TARGET}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL.gltf")
    parser.add_argument("--sky", type=Path, required=True, metavar="FILE")
    parser.add_argument("--gpurt", required=True, metavar="PATH")
    parser.add_argument("--size", type=int, default=512, help="the square image's side (default: %(default)s)")
    parser.add_argument("--samples", type=int, default=64, help="default: %(default)s")
    parser.add_argument("--max-bounces", type=int, default=8, help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save a PNG from each renderer")
    args = parser.parse_args()
    for model in args.models:
        race(model, args)


if __name__ == "__main__":
    main()

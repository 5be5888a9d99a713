#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Race gpurt against Cycles on a glTF model that has a camera, under a sky image."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from race import HERE, Figures, bias, run, save_png, show

TARGET = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.gltf")
    parser.add_argument("--sky", type=Path, required=True, metavar="FILE")
    parser.add_argument("--gpurt", required=True, metavar="PATH")
    parser.add_argument("--size", type=int, default=512, help="the square image's side (default: %(default)s)")
    parser.add_argument("--samples", type=int, default=64, help="default: %(default)s")
    parser.add_argument("--max-bounces", type=int, default=8, help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save a PNG from each renderer")
    args = parser.parse_args()
    model, sky = str(args.model.resolve()), str(args.sky.resolve())
    settings = {"width": args.size, "height": args.size, "max_bounces": args.max_bounces}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]

    with tempfile.TemporaryDirectory() as directory:
        job = Path(directory) / "job.json"
        job.write_text(json.dumps({"model": model, "sky": sky, "render": settings}))
        commands = {
            "gpurt": [args.gpurt, "render", model, "--sky", sky, "--backend=cpu", "--exposure=0", "--json", *flags],
            "cycles": [sys.executable, "-B", f"{HERE}/peer_cycles_gltf.py", str(job)],
        }
        runs = {name: run(name, [*command, f"--samples={args.samples}"], seed=1) for name, command in commands.items()}

    table: dict[str, Figures] = {}
    for name, result in runs.items():
        table[name] = {"render_s": result.render, "wall_s": result.wall, "rss_mib": result.rss_mib}
        table[name] |= bias(result.pixels, runs["cycles"].pixels)
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            save_png(result.pixels, args.keep / f"{args.model.stem}-{name}.png")
    show(args.model, table)
    print(f"whole process: {runs['cycles'].wall / runs['gpurt'].wall:.2f}x Cycles (target: at least {TARGET}x)")


if __name__ == "__main__":
    main()

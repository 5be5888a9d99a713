"""What the peers' adapters share: reading a gpurt scene, and a command line like `gpurt render`."""

import argparse
import json
import os
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Table = dict[str, Any]

PLANE_REACH = 1e4  # an infinite plane becomes a quad that reaches this far


class Render(NamedTuple):
    pixels: NDArray  # linear RGB, top row first
    samples: int
    seconds: float


def linear(encoded: NDArray) -> NDArray:
    """Decode 8-bit sRGB."""
    value = encoded / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def rgb(table: Table, key: str = "color") -> NDArray:
    """A table's linear colour, times its strength if it has one."""
    color = table.get(key, [1, 1, 1])
    if isinstance(color, str):
        color = linear(np.array(list(bytes.fromhex(color[1:]))))
    return np.array(color, float) * table.get("strength", 1)


def affine(x: ArrayLike, y: ArrayLike, z: ArrayLike, origin: ArrayLike) -> NDArray:
    return np.vstack([np.column_stack([x, y, z, origin]), [0, 0, 0, 1]])


def facing(z: ArrayLike, origin: ArrayLike = (0, 0, 0), up: ArrayLike | None = None) -> NDArray:
    """A rigid transform whose z axis points along `z`."""
    z = np.asarray(z) / np.linalg.norm(np.asarray(z))
    x = np.cross(np.eye(3)[np.abs(z).argmin()] if up is None else np.asarray(up), z)
    x /= np.linalg.norm(x)
    return affine(x, np.cross(z, x), z, origin)


def placement(model: Table) -> NDArray:
    """Scale, rotate about x, then y, then z, and translate."""
    matrix = np.eye(3) * model.get("scale", 1)
    for (i, j), angle in zip(((1, 2), (2, 0), (0, 1)), np.radians(model.get("rotate", [0, 0, 0])), strict=True):
        matrix[[i, j]] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ matrix[[i, j]]
    x, y, z = matrix.T
    return affine(x, y, z, model.get("translate", [0, 0, 0]))


def load(path: Path) -> Table:
    """The scene, with absolute paths and planes turned into quads. A quad gains `matrix`, which places
    the square -1..1 facing z, and `meshes` maps each (file, material) to the matrices of its instances."""
    scene: Table = {kind: [] for kind in ("sphere", "plane", "quad", "model", "light")} | tomllib.loads(
        path.read_text()
    )
    if scene["render"].get("integrator", "path") != "path" or any(x["type"] == "spot" for x in scene["light"]):
        raise SystemExit("the adapters handle neither spot lights nor integrators other than `path`")
    for quad in scene["quad"]:
        u, v = np.array([quad["u"], quad["v"]]) / 2
        quad["matrix"] = affine(u, v, np.cross(u, v) / np.linalg.norm(np.cross(u, v)), quad["corner"] + u + v)
    for plane in scene["plane"]:
        scene["quad"].append(
            plane | {"matrix": facing(plane["normal"], plane["point"]) * [PLANE_REACH, PLANE_REACH, 1, 1]}
        )
    scene["meshes"] = {}
    for model in scene["model"]:
        if not model["file"].endswith(".ply") or scene["materials"][model["material"]]["type"] == "emissive":
            raise SystemExit("the adapters handle only PLY models that emit no light")
        scene["meshes"].setdefault((str(path.parent / model["file"]), model["material"]), []).append(placement(model))
    sky = scene.setdefault("sky", {"type": "none"})
    if "file" in sky:
        sky["file"] = str(path.parent / sky["file"])
    return scene


def main(
    render: Callable[[Table, argparse.Namespace], Render],
    read: Callable[[Path], Table] = load,
) -> None:
    start = time.perf_counter()
    parser = argparse.ArgumentParser()
    parser.add_argument("scene", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .pfm file")
    parser.add_argument("--backend", help="Mitsuba's variant")
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    stdout = os.dup(1)
    os.dup2(2, 1)  # the peers log to standard output, which is kept for the report
    pixels, samples, seconds = render(read(args.scene.resolve()), args)
    load_seconds = time.perf_counter() - start - seconds
    height, width, _ = pixels.shape
    args.output.write_bytes(f"PF\n{width} {height}\n-1.0\n".encode() + pixels[::-1].astype("<f4").tobytes())
    with open(stdout, "w") as report:
        print(json.dumps({"samples": samples, "load_seconds": load_seconds, "render_seconds": seconds}), file=report)

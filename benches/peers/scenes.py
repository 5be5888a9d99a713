#!/usr/bin/env -S sh -c 'exec "${XDG_CACHE_HOME:-$HOME/.cache}/gpurt-peers/venv/bin/python" -B "$0" "$@"'
"""Write the benchmark scenes into a directory. Each seed gives another variant of every scene."""

import argparse
import colorsys
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

X, Y, Z = np.eye(3)


def unit(vectors: NDArray) -> NDArray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Writer:
    """One scene under construction, with the random numbers that vary it."""

    def __init__(self, path: Path, seed: int) -> None:
        self.path, self.materials = path, 0
        self.tables: list[str] = []
        self.rng = np.random.default_rng([seed, *path.stem.encode()])
        self.uniform = self.rng.uniform
        self.hue = self.uniform()

    def table(self, header: str, **keys: Any) -> None:
        values = {k: v if isinstance(v, str | int) else np.round(v, 5).tolist() for k, v in keys.items()}
        self.tables.append(f"[{header}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items()) + "\n")

    def view(self, position: ArrayLike, size: tuple[int, int] = (640, 360), bounces: int = 8, **camera: Any) -> None:
        self.table("render", width=size[0], height=size[1], samples=16, max_bounces=bounces)
        self.table("camera", position=np.asarray(position) * self.uniform(0.95, 1.05, 3), up=Y, **camera)

    def material(self, kind: str, **keys: Any) -> str:
        name = f"{kind}{self.materials}"
        self.materials += 1
        self.table(f"materials.{name}", type=kind, **keys)
        return name

    def color(self, saturation: float, value: float) -> tuple[float, float, float]:
        self.hue = (self.hue + self.uniform(0.3, 0.45)) % 1  # neighbours differ
        return colorsys.hsv_to_rgb(self.hue, saturation * self.uniform(0.7, 1), value)

    def paint(self) -> str:
        return self.material("diffuse", color=self.color(0.9, 0.7))

    def metal(self) -> str:
        return self.material("metal", color=self.color(0.5, 0.95), roughness=self.uniform(0.2, 0.3))

    def ground(self, grey: float) -> None:
        self.table("[plane]", point=[0, 0, 0], normal=Y, material=self.material("diffuse", color=[grey] * 3))

    def box(self, low: ArrayLike, size: ArrayLike, materials: list[str | None]) -> None:
        """Up to six quads, in the order -x, +x, -y, +y, -z, +z."""
        edges = np.diag(np.asarray(size))
        for face, material in enumerate(materials):
            across, u, v = np.roll(edges, -(face // 2), axis=0)
            if material:
                self.table("[quad]", corner=low + face % 2 * across, u=u, v=v, material=material)

    def knot(self, name: str, rings: int, sides: int) -> str:
        """Write a bumpy torus knot of 2 * rings * sides triangles, about 1 in radius, facing z."""
        p, q = self.rng.choice([(2, 3), (2, 5), (3, 4), (3, 5)])
        s = np.linspace(0, 2 * np.pi, rings, endpoint=False)[:, None, None]
        t = np.linspace(0, 2 * np.pi, sides, endpoint=False)[None, :, None]
        radial = np.cos(p * s) * X + np.sin(p * s) * Y
        outward = np.cos(q * s) * radial + np.sin(q * s) * Z
        spine = 0.6 * radial + 0.27 * outward
        sideways = unit(np.cross(np.roll(spine, -1, 0) - np.roll(spine, 1, 0), outward))
        bumps = np.sin(rings // self.rng.integers(14, 22) * s) * np.sin(sides // self.rng.integers(14, 22) * t)
        points = spine + 0.12 * (1 + 0.1 * bumps) * (np.cos(t) * outward + np.sin(t) * sideways)
        normals = unit(np.cross(*(np.roll(points, -1, axis) - np.roll(points, 1, axis) for axis in (1, 0))))
        a = np.arange(rings * sides).reshape(rings, sides)
        b, c, d = np.roll(a, -1, 1), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 0)
        faces = np.full(2 * a.size, 3, [("count", "u1"), ("corners", "<i4", 3)])
        faces["corners"] = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        header = f"ply\nformat binary_little_endian 1.0\nelement vertex {a.size}\n"
        header += "".join(f"property float {field}\n" for field in ("x", "y", "z", "nx", "ny", "nz"))
        header += f"element face {faces.size}\nproperty list uchar int vertex_indices\nend_header\n"
        file = self.path.with_name(f"{self.path.stem}-{name}.ply")
        file.write_bytes(header.encode() + np.dstack([points, normals]).astype("<f4").tobytes() + faces.tobytes())
        return file.name

    def stand(self, file: str, material: str, foot: ArrayLike, scale: float) -> None:
        rotate = self.uniform([-30, -50, -20], [30, 50, 20])
        translate = np.asarray(foot) + 0.85 * scale * Y
        self.table("[model]", file=file, material=material, scale=scale, rotate=rotate, translate=translate)

    def sunny_sky(self) -> str:
        """Write a Radiance image whose sun, 2.4 degrees across, gives most of the light."""
        theta, phi = (np.mgrid[:512, :1024, :1][:2] + 0.5) * np.pi / 512
        direction = np.sin(theta) * (np.cos(phi) * Z - np.sin(phi) * X) + np.cos(theta) * Y
        haze = np.exp(-5 * np.abs(np.cos(theta)))
        from_sun = np.degrees(np.arccos(direction @ unit(self.uniform([-1, 0.6, 0.3], [-0.6, 1, 0.8]))))[..., None]
        rgb = haze * [0.75, 0.8, 0.85] + (1 - haze) * [0.12, 0.25, 0.6]
        rgb += (np.exp(-from_sun / 8) + 2500 * (from_sun < 1.2)) * [1, 0.88, 0.7]
        exponent = np.frexp(rgb.max(-1, keepdims=True))[1]
        rgbe = np.dstack([np.ldexp(rgb, 8 - exponent), exponent + 128]).astype("u1")
        file = self.path.with_name(f"{self.path.stem}-sky.hdr")
        file.write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 512 +X 1024\n" + rgbe.tobytes())
        return file.name


def spheres(w: Writer) -> None:
    w.view([13, 2, 3], bounces=16, look_at=[0, 0, 0], fov=20, aperture_radius=0.05, focus_distance=10)
    w.table("sky", type="gradient", bottom=[1, 1, 1], top=[0.5, 0.7, 1])
    w.ground(0.5)
    glass = w.material("glass", ior=1.5)
    mirror = w.material("metal", color=[0.7, 0.6, 0.5], roughness=0)
    for x, material in ((-4, w.material("diffuse", color=[0.4, 0.2, 0.1])), (0, glass), (4, mirror)):
        w.table("[sphere]", center=[x, 1, 0], radius=1, material=material)
    for i, j in np.ndindex(22, 22):
        center, pick = w.uniform([i - 11, 0.2, j - 11], [i - 10.4, 0.2, j - 10.4]), w.uniform()
        if min(np.hypot(center[0] - x, center[2]) for x in (-4, 0, 4)) < 0.9:
            continue
        if pick < 0.8:
            material = w.material("diffuse", color=w.uniform(size=3) * w.uniform(size=3))
        elif pick < 0.95:
            material = w.material("metal", color=w.uniform(0.5, 1, 3), roughness=w.uniform(0, 0.3))
        else:
            material = glass
        w.table("[sphere]", center=center, radius=0.2, material=material)


def cornell(w: Writer) -> None:
    w.view([0, 1, 3.7], size=(400, 400), look_at=[0, 1, 0], fov=38)
    white = w.material("diffuse", color=[0.73] * 3)
    w.box([-1, 0, -1], [2, 2, 2], [w.paint(), w.paint(), white, white, white])
    lamp = w.material("emissive", color=[1, 0.85, 0.65], strength=18)
    w.table("[quad]", corner=w.uniform([-0.4, 1.99, -0.4], [-0.1, 1.99, -0.1]), u=X / 2, v=Z / 2, material=lamp)
    for x, z, material in ((-0.45, -0.35, w.metal()), (0.45, 0.3, w.material("glass", ior=1.5))):
        radius = w.uniform(0.32, 0.42)
        w.table("[sphere]", center=[x, radius + 0.001, z + w.uniform(-0.15, 0.15)], radius=radius, material=material)


def mesh(w: Writer) -> None:
    w.view([0, 2.6, 8], look_at=[0, 1.1, 0], fov=30)
    w.table("sky", type="image", file=w.sunny_sky(), rotate=w.uniform(-20, 20), strength=1)
    w.ground(0.4)
    w.stand(w.knot("large", 2000, 100), w.metal(), [0, 0, 0], 1.5)
    for i, (x, z) in enumerate(((-2.8, -0.8), (2.8, -0.8), (-1.8, 1.8), (1.8, 1.8))):
        foot = np.array([x, 0, z]) * w.uniform(0.95, 1.1)
        w.stand(w.knot(str(i), 1000, 75), w.metal() if i == 3 else w.paint(), foot, 1.1 if z < 0 else 0.6)


def interior(w: Writer, lamps: int = 200) -> None:
    w.view([2.2, 1.6, 4.6], look_at=[-0.5, 1.2, -1], fov=50)
    white, wood = (w.material("diffuse", color=c) for c in ([0.7, 0.7, 0.68], [0.35, 0.2, 0.1]))
    w.box([-4, 0, -5], [8, 3, 10], [w.paint(), white, wood, white, white, white])
    for i, j in np.ndindex(6, 7):
        foot = w.uniform([1.2 * i - 3.3, 0.15, 1.1 * j - 4.3], [1.2 * i - 2.8, 1.1, 1.1 * j - 3.9])
        w.box(foot * [1, 0, 1] - [0.2, 0, 0.2], [0.4, foot[1], 0.4], [white, white, None, white, white, white])
        w.stand(w.knot(f"{i}{j}", 100, 12), w.metal() if w.uniform() < 0.25 else w.paint(), foot, w.uniform(0.2, 0.3))
    size = np.sqrt(200 / lamps)  # any number of lamps has the same area in all
    for i, strength in enumerate(w.rng.permutation(np.geomspace(1, 100, lamps))):
        lamp = w.material("emissive", color=w.color(0.6, 1), strength=strength)
        x, y, z = w.uniform([-3.8, 1.9, -4.8], [3.7, 2.8, 4])
        if i % 2:
            w.table("[sphere]", center=[x, y, z], radius=size * w.uniform(0.02, 0.04), material=lamp)
        else:
            w.table("[quad]", corner=[x, 2.99 - 0.02 * i / lamps, z], u=0.1 * size * X, v=0.1 * size * Z, material=lamp)


def instances(w: Writer) -> None:
    w.view([6, 8, 42], look_at=[0, 0, 22], fov=40)
    w.table("sky", type="gradient", bottom=[0.7, 0.7, 0.7], top=[0.15, 0.3, 0.65])
    w.table("[light]", type="sun", direction=w.uniform([0.5, -1, -0.6], [1, -0.7, 0]), color=[1, 0.9, 0.75], strength=3)
    w.ground(0.4)
    file, materials = w.knot("knot", 250, 40), [w.paint(), w.paint(), w.paint(), w.metal()]
    for i, j in np.ndindex(50, 40):
        foot = 1.8 * (np.array([i - 29, 0, j - 20]) + w.uniform(-0.3, 0.3, 3) * [1, 0, 1])
        w.stand(file, materials[w.rng.integers(4)], foot, w.uniform(0.5, 1))


def write(path: Path, build: Callable[[Writer], None], seed: int = 0) -> Path:
    writer = Writer(path, seed)
    build(writer)
    path.write_text("".join(writer.tables))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    for build in (spheres, cornell, mesh, interior, instances):
        print(write(args.directory / f"{build.__name__}.toml", build, args.seed))


if __name__ == "__main__":
    main()

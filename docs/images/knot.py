"""Writes the README's scene into a folder: a braided trefoil knot in a sunflower of beads, some of which glow."""

import math
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

Vector = tuple[float, ...]
Curve = Callable[[float], Vector]

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
STRANDS = ["gold", "teal", "gold", "ivory"]

SETTING = """\
[render]
width = 1280
height = 560
samples = 224
max_bounces = 10
clamp = 12
exposure = 0.5
tonemap = "neutral"

[camera]
position = [0, 4.4, 17]
look_at = [0, 1.85, 0]
fov = 21
aperture_radius = 0.2
focus_distance = 16.4

[sky]
type = "gradient"
bottom = [0, 0, 0]
top = [0.012, 0.035, 0.07]

[materials]
gold = { type = "metal", color = [1, 0.66, 0.27], roughness = 0.24 }
teal = { type = "pbr", color = [0.0, 0.25, 0.3], roughness = 0.1 }
ivory = { type = "pbr", color = [0.85, 0.8, 0.7], roughness = 0.1 }
navy = { type = "pbr", color = [0.005, 0.03, 0.09], roughness = 0.1 }
steel = { type = "metal", color = [0.7, 0.75, 0.8], roughness = 0.08 }
glass = { type = "glass" }
ember = { type = "emissive", color = [1, 0.45, 0.07], strength = 2.6 }
spark = { type = "emissive", color = [1, 0.42, 0.1], strength = 0.9 }

[[plane]]
point = [0, 0, 0]
normal = [0, 1, 0]
material = { type = "pbr", color = [0.01, 0.03, 0.05], metallic = 0.5, ior = 2.2, roughness = 0.07 }

[[quad]]  # the key light, high on the left
corner = [-9, 7, 3]
u = [4, 3, -1]
v = [2, 0, 5]
material = { type = "emissive", color = [1, 0.92, 0.8], strength = 11 }

[[quad]]  # a wide, warm fill behind the camera, for the gold to reflect
corner = [-14, 0.5, 19]
u = [0, 16, -3]
v = [28, 0, 0]
material = { type = "emissive", color = [1, 0.8, 0.62], strength = 0.8 }

[[quad]]  # a cool rim, from behind on the right
corner = [9, 7, -5]
u = [1.5, 0, 4]
v = [-3, 3, 0]
material = { type = "emissive", color = [0.35, 0.7, 1], strength = 14 }
"""


def mix(*terms: tuple[float, Vector]) -> Vector:
    return tuple(sum(weight * vector[axis] for weight, vector in terms) for axis in range(3))


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def unit(vector: Vector) -> Vector:
    return mix((1 / math.hypot(*vector), vector))


def trefoil(t: float) -> Vector:
    return (math.sin(t) + 2 * math.sin(2 * t), 2 * math.cos(2 * t) - math.cos(t), -1.15 * math.sin(3 * t))


def around(curve: Curve, t: float, angle: float) -> Vector:
    """A unit vector at a right angle to the curve, which never runs along z."""
    tangent = unit(mix((1, curve(t + 1e-4)), (-1, curve(t - 1e-4))))
    side = unit(cross(tangent, (0, 0, 1)))
    return mix((math.cos(angle), side), (math.sin(angle), cross(tangent, side)))


def strand(phase: float) -> Curve:
    return lambda t: mix((1, trefoil(t)), (0.3, around(trefoil, t, 7 * t + phase)))


def tube(curve: Curve, radius: float, rings: int = 900, sides: int = 24) -> Iterator[str]:
    """The lines of an OBJ file."""
    yield "s 1"
    for ring in range(rings):
        t = math.tau * ring / rings
        for side in range(sides):
            x, y, z = mix((1, curve(t)), (radius, around(curve, t, math.tau * side / sides)))
            yield f"v {x:.5f} {y:.5f} {z:.5f}"
    for ring in range(rings):
        for side in range(sides):
            corners = [(ring, side), (ring, side + 1), (ring + 1, side + 1), (ring + 1, side)]
            yield "f " + " ".join(str(1 + r % rings * sides + s % sides) for r, s in corners)


def sphere(center: Vector, radius: float, material: str) -> str:
    place = ", ".join(f"{value:.3f}" for value in center)
    return f'[[sphere]]\ncenter = [{place}]\nradius = {radius:.3f}\nmaterial = "{material}"\n'


def beads() -> Iterator[str]:
    """Vogel's spiral, as in a sunflower."""
    chance = random.Random(4)
    for index in range(48, 4200):
        distance, angle = 0.5 * math.sqrt(index), index * GOLDEN_ANGLE
        x, z = distance * math.cos(angle), distance * math.sin(angle)
        material = chance.choices(["navy", "teal", "glass", "steel", "gold", "ivory", "ember"], [9, 6, 5, 2, 2, 1, 2])[
            0
        ]
        radius = chance.uniform(0.09, 0.14) if material == "ember" else 0.12 + 0.27 * chance.random() ** 2
        if z < 1.5 or abs(x) > 2.2:  # The rest would hide the knot's reflection.
            yield sphere((x, radius, z), radius, material)
    for _ in range(70):  # Sparks, far out of focus.
        center = (chance.uniform(-17, 17), 0.8 + 4 * chance.random() ** 2, chance.uniform(-28, -8))
        yield sphere(center, chance.uniform(0.05, 0.13), "spark")


def write(folder: Path) -> Path:
    tables = [SETTING, *beads()]
    for index, material in enumerate(STRANDS):
        name = f"strand{index}.obj"
        (folder / name).write_text("\n".join(tube(strand(math.tau * index / len(STRANDS)), 0.2)))
        placement = "scale = 0.76\nrotate = [0, 16, 0]\ntranslate = [0, 1.97, 0]"
        tables.append(f'[[model]]\nfile = "{name}"\nmaterial = "{material}"\n{placement}\n')
    scene = folder / "knot.toml"
    scene.write_text("\n".join(tables))
    return scene


if __name__ == "__main__":
    print(write(Path(sys.argv[1])))

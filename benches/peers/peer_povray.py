"""Translate a gpurt scene into POV-Ray 3.7's language, with the shading of shaders/whitted.wgsl."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adapter import Table, facing, rgb

PHONG_EXPONENT_CAP = 2000
SUN_DISTANCE = 1e4
KEYS = {  # what is translated; any other key is refused, so that both renderers draw one scene
    "scene": {"render", "camera", "sky", "materials", "sphere", "plane", "quad", "light"},
    "camera": {"position", "look_at", "up", "fov"},
    "diffuse": {"type", "color"},
    "metal": {"type", "color", "roughness"},
    "glass": {"type", "ior"},
    "checker": {"type", "colors", "squares"},
    "sun": {"type", "direction", "angle", "color", "strength"},
    "color": {"type", "color", "strength"},
    "gradient": {"type", "bottom", "top", "strength"},
}


def check(kind: str, table: Table) -> None:
    if kind not in KEYS:
        raise SystemExit(f"the POV-Ray adapter does not handle the type `{kind}`")
    if unknown := table.keys() - KEYS[kind]:
        raise SystemExit(f"the POV-Ray adapter does not handle {sorted(unknown)} in a {kind}")


def vector(values: ArrayLike) -> str:
    """A list of numbers, of which a lone one stands for three."""
    numbers = np.ravel(values) if np.ndim(values) else np.full(3, values)
    return "<" + ", ".join(str(float(x)) for x in numbers) + ">"


def transform(matrix: NDArray) -> str:
    return f"matrix {vector(matrix[:3].T)}"


def camera(table: Table, aspect: float) -> str:
    """Explicit axes, which make POV-Ray's space right-handed too."""
    check("camera", table)
    backward = np.subtract(table["position"], table["look_at"])
    right, up, backward, position = facing(backward, table["position"], table.get("up", [0, 1, 0]))[:3].T
    height = 2 * np.tan(np.radians(table.get("fov", 40)) / 2)
    axes = f"right {vector(right * height * aspect)} up {vector(up * height)} direction {vector(-backward)}"
    return f"camera {{ location {vector(position)} {axes} }}"


def sky(table: Table) -> str:
    kind = table.get("type", "color")
    check(kind, table)
    if kind == "color":
        return f"background {{ rgb {vector(rgb(table))} }}"
    table = {"top": [0.5, 0.7, 1]} | table
    colors = f"color_map {{ [0 rgb {vector(rgb(table, 'bottom'))}] [1 rgb {vector(rgb(table, 'top'))}] }}"
    return f"sky_sphere {{ pigment {{ gradient y {colors} scale 2 translate -y }} }}"


def light(table: Table) -> str:
    """A sun without its size: one shadow ray, as in gpurt, where an area light would cast four or more."""
    check(table.get("type", "point"), table)
    direction = np.array(table.get("direction", [0, -1, 0]))
    position = -SUN_DISTANCE * direction / np.linalg.norm(direction)
    return f"light_source {{ {vector(position)} rgb {vector(rgb(table))} parallel point_at 0 }}"


def pigment(material: Table, on_quad: bool) -> str:
    checker = material.get("color")
    if not isinstance(checker, dict):
        return f"pigment {{ rgb {vector(rgb(material))} }}"
    check(checker.get("type", "image"), checker)
    if not on_quad:
        raise SystemExit("the POV-Ray adapter handles a checker only on a quad")
    first, second = (vector(rgb({"color": color})) for color in checker.get("colors", [1, 0]))
    size = [*1 / np.broadcast_to(checker.get("squares", 1), 2), 1]
    return f"pigment {{ checker rgb {first} rgb {second} scale {vector(size)} translate -z / 2 }}"


def highlight(head_on: float, roughness: float) -> str:
    exponent = min(2 / max(roughness**4, 1e-12) - 2, PHONG_EXPONENT_CAP)
    return f"phong {head_on * (exponent + 2) / (2 * np.pi):.9g} phong_size {exponent:.9g}"


def surface(material: Table, on_quad: bool = False) -> str:
    kind = material.get("type", "diffuse")
    check(kind, material)
    if kind == "diffuse":
        return f"{pigment(material, on_quad)} finish {{ ambient 1 diffuse {1 / np.pi:.9g} }}"
    if kind == "metal":  # a falloff of 5 is Schlick's curve
        shine = highlight(rgb(material).mean(), material.get("roughness", 0))
        mirror = f"reflection {{ rgb {vector(rgb(material))}, rgb 1 falloff 5 }}"
        return f"pigment {{ rgb 0 }} finish {{ ambient 0 diffuse 0 {shine} {mirror} }}"
    ior = material.get("ior", 1.5)
    shine = highlight(((ior - 1) / (ior + 1)) ** 2, 0)
    finish = f"finish {{ ambient 0 diffuse 0 {shine} reflection {{ 0, 1 fresnel on }} conserve_energy }}"
    return f"pigment {{ rgbt 1 }} {finish} interior {{ ior {ior} }}"


def shapes(scene: Table) -> list[str]:
    def material(shape: Table) -> Table:
        named = shape.get("material", {"color": 0.8})
        return scene["materials"][named] if isinstance(named, str) else named

    # Spheres of one material share an interior, so a ray leaves the glass where it enters a bubble.
    spheres: dict[str, list[str]] = {}
    for sphere in scene.get("sphere", []):
        shape = f"sphere {{ {vector(sphere['center'])}, {abs(sphere['radius'])} }}"
        spheres.setdefault(surface(material(sphere)), []).append(shape)
    result = [f"{'union' if len(x) > 1 else 'object'} {{ {' '.join(x)} {look} }}" for look, x in spheres.items()]
    for plane in scene.get("plane", []):
        place = transform(facing(plane["normal"], plane["point"]))
        result.append(f"plane {{ z, 0 {surface(material(plane))} {place} }}")
    for quad in scene.get("quad", []):
        normal = np.cross(quad["u"], quad["v"])
        place = transform(np.column_stack([quad["u"], quad["v"], normal / np.linalg.norm(normal), quad["corner"]]))
        result.append(
            f"polygon {{ 5, <0, 0>, <1, 0>, <1, 1>, <0, 1>, <0, 0> {surface(material(quad), True)} {place} }}"
        )
    return result


def translate(scene: Table, aspect: float, adc_bailout: float) -> str:
    check("scene", scene)
    settings = scene.get("render", {})
    ambient = vector(rgb({"color": settings.get("ambient", 0)}))
    # Both shade this many hits. gpurt then casts one more ray, which can see the sky, and POV-Ray does not.
    limits = f"max_trace_level {settings.get('max_bounces', 16)} adc_bailout {adc_bailout:.9g}"
    parts = [
        "#version 3.7;",
        f"global_settings {{ assumed_gamma 1 ambient_light rgb {ambient} {limits} }}",
        camera(scene["camera"], aspect),
        sky(scene.get("sky", {"color": 0})),
        *map(light, scene.get("light", [])),
        *shapes(scene),
    ]
    return "\n".join(parts) + "\n"

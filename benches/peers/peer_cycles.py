"""Render a gpurt scene with Blender's Cycles. The scene keeps its own axes (y up)."""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

import adapter
from adapter import Render, Table, facing, rgb


def assign[T](target: T, **attributes: Any) -> T:
    for name, value in attributes.items():
        setattr(target, name, value)
    return target


def node(tree: Any, kind: str, inputs: dict[Any, Any], **attributes: Any) -> Any:
    """Add a shader node whose inputs are sockets or values, and return its outputs."""
    new = assign(tree.nodes.new(f"ShaderNode{kind}"), **attributes)
    for name, value in inputs.items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, new.inputs[name])
        else:
            new.inputs[name].default_value = value
    return new.outputs


def place(data: Any, matrix: NDArray) -> Any:
    new = assign(bpy.data.objects.new("", data), matrix_world=matrix.T.tolist())
    bpy.context.scene.collection.objects.link(new)
    return new


def shader(material: Table) -> Any:
    new, color = bpy.data.materials.new(""), (*rgb(material), 1)
    tree = new.node_tree
    tree.nodes.clear()
    match material["type"]:
        case "diffuse":
            surface = node(tree, "BsdfDiffuse", {"Color": color})
        case "metal":  # the F82 model with a white tint is Schlick's
            inputs = {"Base Color": color, "Edge Tint": (1, 1, 1, 1), "Roughness": material.get("roughness", 0)}
            surface = node(tree, "BsdfMetallic", inputs, distribution="GGX", fresnel_type="F82")
        case "glass":
            surface = node(tree, "BsdfGlass", {"Color": (1, 1, 1, 1), "IOR": material["ior"]}, distribution="GGX")
        case "emissive":  # a black body, which `shapes` covers with a lamp
            surface = node(tree, "Emission", {"Strength": 0})
    node(tree, "OutputMaterial", {"Surface": surface[0]})
    return new


def lamp(kind: str, power: NDArray, matrix: NDArray, **attributes: Any) -> None:
    light = assign(bpy.data.lights.new("", kind), color=power / (power.max() or 1), energy=power.max(), **attributes)
    place(light, matrix).visible_camera = True


def taken() -> Any:
    """The mesh an operator has just made, without the object that came with it."""
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    return mesh


def shapes(scene: Table) -> None:
    materials = scene["materials"]
    shaders = {name: shader(material) for name, material in materials.items()}
    for (file, name), matrices in scene["meshes"].items():
        bpy.ops.wm.ply_import(filepath=file, forward_axis="Y", up_axis="Z")
        mesh = taken()
        mesh.materials.append(shaders[name])
        for matrix in matrices:
            place(mesh, matrix)
    for quad in scene["quad"]:
        mesh, material = bpy.data.meshes.new(""), materials[quad["material"]]
        mesh.from_pydata([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [], [(0, 1, 2, 3)])
        mesh.materials.append(shaders[quad["material"]])
        place(mesh, quad["matrix"])
        if material["type"] == "emissive":
            u, v, normal, center = quad["matrix"][:3].T
            if abs(u @ v) > 1e-3 * np.linalg.det(quad["matrix"]):
                raise SystemExit("an emissive quad must be a rectangle for Cycles")
            width, height = 2 * np.linalg.norm([u, v], axis=1)
            matrix = facing(-normal, center + 1e-4 * normal, up=v)
            lamp("AREA", rgb(material) * np.pi * width * height, matrix, shape="RECTANGLE", size=width, size_y=height)
    balls = {}
    for sphere in scene["sphere"]:
        name, radius, matrix = sphere["material"], sphere["radius"], facing((0, 0, 1), sphere["center"])
        if materials[name]["type"] == "glass":  # a ray inside a point never hits its far side
            if name not in balls:
                bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=6)
                balls[name] = taken()
                balls[name].shade_smooth()
                balls[name].materials.append(shaders[name])
            place(balls[name], matrix * [radius, radius, radius, 1])
            continue
        if materials[name]["type"] == "emissive":
            power = rgb(materials[name]) * (2 * np.pi * radius) ** 2
            lamp("POINT", power, matrix, shadow_soft_size=radius, use_soft_falloff=False)
            radius *= 0.99
        cloud = bpy.data.pointclouds.new("")
        cloud.resize(1)
        cloud.points[0].co = (0, 0, 0)
        cloud.attributes.new("radius", "FLOAT", "POINT").data[0].value = radius
        cloud.materials.append(shaders[name])
        place(cloud, matrix)


def lights(scene: Table) -> None:
    for light in scene["light"]:
        if light["type"] == "sun":
            lamp("SUN", rgb(light), facing(np.negative(light["direction"])), angle=0)
        else:
            lamp("POINT", 4 * np.pi * rgb(light), facing((0, 0, 1), light["position"]), shadow_soft_size=0)
    sky = scene["sky"]
    if sky["type"] == "none":
        return
    world = bpy.context.scene.world = bpy.data.worlds.new("")
    tree = world.node_tree
    tree.nodes.clear()
    direction, color = node(tree, "TexCoord", {})["Generated"], (*rgb(sky), 1)
    if sky["type"] == "gradient":
        bottom, top = rgb(sky, "bottom"), rgb(sky, "top")
        inputs = {0: node(tree, "SeparateXYZ", {0: direction})["Y"], 1: (top - bottom) / 2, 2: (top + bottom) / 2}
        color = node(tree, "VectorMath", inputs, operation="MULTIPLY_ADD")[0]
        world.cycles.sampling_method = "NONE"  # bounces find a smooth sky as well as shadow rays do
    elif sky["type"] == "image":
        rotation = np.radians([90, 0, -90 - sky.get("rotate", 0)])
        turned = node(tree, "Mapping", {"Vector": direction, "Rotation": rotation})[0]
        color = node(tree, "TexEnvironment", {0: turned}, image=bpy.data.images.load(sky["file"]))[0]
    background = node(tree, "Background", {"Color": color, "Strength": sky.get("strength", 1)})
    node(tree, "OutputWorld", {"Surface": background[0]})


def camera(table: Table) -> Any:
    data = assign(bpy.data.cameras.new(""), sensor_fit="VERTICAL", clip_start=0.01, clip_end=1e6)
    data.lens = data.sensor_height / 2 / np.tan(np.radians(table["fov"]) / 2)
    if radius := table.get("aperture_radius"):
        assign(data.dof, use_dof=True, focus_distance=table["focus_distance"], aperture_fstop=data.lens / 2000 / radius)
    backward = np.subtract(table["position"], table["look_at"])
    return place(data, facing(backward, table["position"], table.get("up", [0, 1, 0])))


def render(scene: Table, args: argparse.Namespace) -> Render:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.camera = camera(scene["camera"])
    shapes(scene)
    lights(scene)
    return trace(scene["render"], args)


def trace(settings: Table, args: argparse.Namespace) -> Render:
    """Render the scene that Blender holds."""
    blender = bpy.context.scene
    width, height, bounces = (settings[key] for key in ("width", "height", "max_bounces"))
    if bounces < 1:
        raise SystemExit("Cycles always includes direct light: max_bounces must be at least 1")
    assign(blender.render, engine="CYCLES", resolution_x=width, resolution_y=height, use_compositing=False)
    assign(blender.render.image_settings, file_format="OPEN_EXR", color_depth="32", exr_codec="NONE")
    assign(blender.cycles, samples=args.samples, seed=args.seed, pixel_filter_type="BOX", use_light_tree=True)
    assign(blender.cycles, use_denoising=False, use_adaptive_sampling=False, blur_glossy=0, sample_clamp_indirect=0)
    assign(blender.cycles, **{f"{kind}_bounces": bounces - 1 for kind in ("max", "diffuse", "glossy", "transmission")})
    with tempfile.TemporaryDirectory() as directory:
        exr = Path(directory) / "image.exr"
        blender.render.filepath = str(exr)
        bpy.ops.render.render(write_still=True)
        pixels = np.empty((height, width, 4), "f4")
        bpy.data.images.load(str(exr)).pixels.foreach_get(pixels.ravel())
        # Cycles stamps the file with its own time, which leaves out scene sync and the BVH build.
        stamp = re.findall(rb"\.render_time\0string\0.{4}([\d:]+\.\d\d)", exr.read_bytes(), re.DOTALL)[0]
    seconds = sum(float(part) * 60**i for i, part in enumerate(reversed(stamp.split(b":"))))
    return Render(pixels[::-1, :, :3], args.samples, seconds)


if __name__ == "__main__":
    adapter.main(render)

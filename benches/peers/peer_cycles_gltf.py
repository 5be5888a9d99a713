"""Render a glTF model with Cycles, through Blender's own importer.

The job is a JSON file that names the `model` and the `sky` image, and holds the `camera` and the `render` settings.
"""

import argparse
import json

import bpy
import numpy as np

import adapter
import peer_cycles
from adapter import Render, Table

Z_UP_TO_Y_UP = adapter.placement({"rotate": [-90, 0, 0]})


def render(job: Table, args: argparse.Namespace) -> Render:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=job["model"])
    objects = bpy.context.scene.objects
    for root in (x for x in objects if x.parent is None):  # undo the importer's turn, as the sky has y up
        root.matrix_world = (Z_UP_TO_Y_UP @ np.array(root.matrix_world)).T.tolist()
    camera = bpy.context.scene.camera = peer_cycles.camera(job["camera"])
    camera.data.clip_start = job["camera"]["near"] or 1e-5
    peer_cycles.lights({"light": [], "sky": {"type": "image", "file": job["sky"]}})
    return peer_cycles.trace(job["render"], args)


if __name__ == "__main__":
    adapter.main(render, read=lambda path: json.loads(path.read_text()))

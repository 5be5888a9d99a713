"""Render a glTF model with Cycles, through Blender's own importer, from the model's first camera.

The job is a JSON file that names the `model`, the `sky` image and the `render` settings.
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
    cameras = [x for x in objects if x.type == "CAMERA"]
    if not cameras:
        raise SystemExit("the model has no camera")
    bpy.context.scene.camera = min(cameras, key=lambda x: x.session_uid)  # in the order of import
    peer_cycles.lights({"light": [], "sky": {"type": "image", "file": job["sky"]}})
    return peer_cycles.trace(job["render"], args)


if __name__ == "__main__":
    adapter.main(render, read=lambda path: json.loads(path.read_text()))

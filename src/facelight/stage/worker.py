"""The script that runs inside Blender. It imports nothing of facelight's.

It answers one JSON request a line; arrays travel in files. Lengths are metres on facelight's
axes, which are those of a Blender camera that is not turned.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np

REPLY = "facelight reply: "
_PASSES = ("normal", "position", "glossy_direct", "glossy_color")
_TINT = "facelight_tint"


class Stage:
    def load(self, path: str, texture: str | None, out: str) -> None:
        """Import a model as plain meshes, and save its vertices and shape keys to `out`."""
        bpy.ops.wm.read_factory_settings(use_empty=True)
        suffix = Path(path).suffix.lower()
        if suffix == ".obj":
            bpy.ops.wm.obj_import(filepath=path)
        elif suffix == ".fbx":
            bpy.ops.wm.fbx_import(filepath=path)
        else:
            bpy.ops.import_scene.gltf(filepath=path, merge_vertices=True, disable_bone_shape=True)
        sources = [o for o in bpy.data.objects if o.type == "MESH" and len(o.data.polygons)]
        if not sources:
            raise ValueError("it holds no mesh")
        rest = [_world_vertices(source) for source in sources]
        vertices, starts = np.concatenate(rest), np.cumsum([0, *map(len, rest)])
        names, morphs = [], []
        for source, still, start in zip(sources, rest, starts, strict=False):
            for key in source.data.shape_keys.key_blocks[1:] if source.data.shape_keys else ():
                before, key.value = key.value, 1
                morphs.append(np.zeros_like(vertices))
                morphs[-1][start : start + len(still)] = _world_vertices(source) - still
                names.append(key.name)
                key.value = before

        self._meshes = [_plain_copy(source) for source in sources]
        for thing in list(bpy.data.objects):
            bpy.data.objects.remove(thing)
        self._build_studio()
        is_bare = not any(image.size[0] for image in bpy.data.images)
        is_bare &= not any(len(mesh.color_attributes) for mesh in self._meshes)
        self._shaders = self._dress(texture if is_bare else None, is_bare, suffix != ".obj")
        np.savez(
            out,
            vertices=vertices,
            morphs=np.reshape(morphs, (-1, *vertices.shape)),
            morph_names=np.array(names, str),
            materials=np.concatenate([_material_names(mesh) for mesh in self._meshes]),
            is_bare=is_bare and not texture,
        )

    def arrange(self, arrays: str, roughness: float, distance: float, width: float) -> None:
        """Move and tint every vertex, add hair and glasses, and aim the camera at the origin."""
        given, start = dict(np.load(arrays)), 0
        for mesh in self._meshes:
            part = slice(start, start := start + len(mesh.vertices))
            mesh.vertices.foreach_set("co", given["vertices"][part].ravel())
            _tint(mesh, given["tints"][part])
        self._props.clear_geometry()
        self._props.from_pydata(given["prop_vertices"].tolist(), [], given["prop_quads"].tolist())
        self._props.shade_smooth()
        _tint(self._props, given["prop_tints"])
        for shader in self._shaders:
            shader.inputs["Roughness"].default_value = roughness
        self._camera.location = (0, 0, distance)
        self._camera.data.angle = 2 * math.atan(width / 2 / distance)

    def render(
        self, out: str, size: int, samples: int, seed: int, sky: float, lamp: dict[str, Any] | None
    ) -> None:
        """lamp: `at`, `radius`, and the `distance` at which white paper facing it renders as 1."""
        scene = bpy.context.scene
        scene.render.resolution_x = scene.render.resolution_y = size
        scene.cycles.samples, scene.cycles.seed = samples, seed
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (sky, sky, sky, 1)
        self._lamp.data.energy = (2 * math.pi * lamp["distance"]) ** 2 if lamp else 0
        if lamp:
            self._lamp.location, self._lamp.data.shadow_soft_size = lamp["at"], lamp["radius"]
        scene.render.filepath = out
        bpy.ops.render.render(write_still=True)

    def configure(self, threads: int) -> None:
        if bpy.app.version < (5, 0):
            raise ValueError(f"Blender 5.0 or later is needed; this is {bpy.app.version_string}")
        self._threads = threads

    def _build_studio(self) -> None:
        scene = bpy.context.scene
        render, cycles = scene.render, scene.cycles
        render.engine, render.film_transparent, render.use_persistent_data = "CYCLES", True, True
        render.threads_mode, render.threads = "FIXED", self._threads
        render.image_settings.media_type = "MULTI_LAYER_IMAGE"
        render.image_settings.color_depth, render.image_settings.exr_codec = "32", "NONE"
        render.use_compositing = render.use_sequencer = False
        cycles.use_adaptive_sampling = cycles.use_light_tree = False
        cycles.max_bounces, cycles.diffuse_bounces, cycles.glossy_bounces = 3, 2, 1
        cycles.caustics_reflective = cycles.caustics_refractive = False
        cycles.denoising_prefilter, cycles.denoising_quality = "NONE", "FAST"
        for name in _PASSES:
            setattr(bpy.context.view_layer, f"use_pass_{name}", True)
        scene.world = bpy.data.worlds.new("sky")
        scene.world.cycles.sampling_method = "NONE"

        self._props = bpy.data.meshes.new("props")
        for data in (*self._meshes, self._props):
            _place(data)
        self._lamp = _place(bpy.data.lights.new("lamp", "POINT"))
        self._lamp.data.use_soft_falloff = self._lamp.visible_camera = False
        self._camera = scene.camera = _place(bpy.data.cameras.new("camera"))

    def _dress(self, texture: str | None, is_bare: bool, is_flipped: bool) -> list[Any]:
        """Make every material skin-like and tintable. Returns the model's own shaders."""
        for mesh in (*self._meshes, self._props):
            if not any(mesh.materials):
                mesh.materials.clear()
                mesh.materials.append(bpy.data.materials.new("plain"))
        shaders = []
        for material in {m for mesh in self._meshes for m in mesh.materials if m}:
            tree = material.node_tree
            for shader in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
                if is_bare:
                    _set(tree, shader.inputs["Base Color"], (1, 1, 1, 1))
                if texture:
                    tree.links.new(_image(tree, texture, is_flipped), shader.inputs["Base Color"])
                _make_tintable(tree, shader, roughness=0.5)
                shaders.append(shader)
        tree = self._props.materials[0].node_tree
        _set(tree, tree.nodes["Principled BSDF"].inputs["Base Color"], (1, 1, 1, 1))
        _make_tintable(tree, tree.nodes["Principled BSDF"], roughness=0.45)
        tree.nodes["Principled BSDF"].inputs["Specular IOR Level"].default_value = 0.2
        return shaders


def _world_vertices(source: Any) -> Any:
    posed = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    flat = np.empty(3 * len(posed.data.vertices), np.float32)
    posed.data.vertices.foreach_get("co", flat)
    matrix = np.array(posed.matrix_world, np.float32)
    return flat.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]


def _plain_copy(source: Any) -> Any:
    posed = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = bpy.data.meshes.new_from_object(posed)
    # Stored normals would not follow the vertices as they move.
    if "custom_normal" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["custom_normal"])
    if "sharp_edge" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["sharp_edge"])
    mesh.shade_smooth()
    return mesh


def _material_names(mesh: Any) -> Any:
    """The name of each vertex's material."""
    names = np.array([material.name if material else "" for material in mesh.materials])
    slots = np.zeros(len(mesh.vertices), int)
    for polygon in mesh.polygons if len(names) > 1 else ():
        slots[list(polygon.vertices)] = polygon.material_index
    return names[slots]


def _place(data: Any) -> Any:
    thing = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(thing)
    return thing


def _tint(mesh: Any, colors: Any) -> None:
    layer = mesh.attributes.get(_TINT) or mesh.attributes.new(_TINT, "FLOAT_VECTOR", "POINT")
    layer.data.foreach_set("vector", colors.ravel())
    mesh.update()


def _set(tree: Any, socket: Any, value: Any) -> None:
    for link in socket.links:
        tree.links.remove(link)
    socket.default_value = value


def _image(tree: Any, path: str, is_flipped: bool) -> Any:
    image = tree.nodes.new("ShaderNodeTexImage")
    image.image = bpy.data.images.load(path)
    if is_flipped:
        image.texture_mapping.scale = (1, -1, 1)
    return image.outputs["Color"]


def _make_tintable(tree: Any, shader: Any, roughness: float) -> None:
    settings = {"Metallic": 0, "Emission Strength": 0, "Specular IOR Level": 0.5, "IOR": 1.45}
    for name, value in {**settings, "Roughness": roughness}.items():
        _set(tree, shader.inputs[name], value)
    tint, product = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("Attribute", "VectorMath"))
    tint.attribute_name, product.operation = _TINT, "MULTIPLY"
    color = shader.inputs["Base Color"]
    product.inputs[0].default_value = color.default_value[:3]
    if color.links:
        tree.links.new(color.links[0].from_socket, product.inputs[0])
    tree.links.new(tint.outputs["Vector"], product.inputs[1])
    tree.links.new(product.outputs[0], color)


def serve() -> None:
    stage = Stage()
    for line in sys.stdin:
        request, problem = json.loads(line), None
        try:
            getattr(stage, request.pop("do"))(**request)
        except Exception as error:
            problem = " ".join(str(error).split())[-300:] or type(error).__name__
        print(f"\n{REPLY}{json.dumps(problem)}", flush=True)


if __name__ == "__main__":
    serve()

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import facelight
from facelight import Light, ReadError
from facelight.cli import main
from facelight.face.average import Pose, average_face
from facelight.media.color import SRGB, luminance
from facelight.media.read import read
from facelight.renders import Scene, SetSettings, scenes_in
from facelight.stage import sampling
from facelight.stage.blender import Props, find_blender, running
from facelight.stage.people import load_person
from facelight.stage.render import plan
from facelight.stage.skins import Skin, read_skins

BLENDER = os.environ.get("FACELIGHT_BLENDER")
needs_blender = pytest.mark.skipif(not BLENDER, reason="FACELIGHT_BLENDER is not set")
SMALL = ["--scenes=2", "--lights=3", "--size=64", "--samples=4"]


@given(st.integers(0, 10**6))
def test_the_papers_lights_and_poses_stay_in_its_ranges(seed):
    rng = np.random.default_rng(seed)
    placement = sampling.sample_placement(rng, is_wide=False)
    assert np.abs(placement.shift).max() <= 0.3
    yaw, pitch, roll = Pose(placement.view.T @ placement.head, np.zeros(2), 1).angles
    assert abs(yaw) <= 60 and abs(pitch) + abs(roll) < 1e-6
    to_camera = placement.view @ (np.array([0, 0, placement.camera_metres]) - placement.shift)
    assert_allclose(to_camera[:2], 0, atol=1e-9)
    for light in sampling.sample_lights(rng, 5, placement, is_wide=False):
        x, up, forward = placement.view.T @ light.direction * light.distance + placement.shift
        assert abs(x) <= 1 and abs(up) <= 1 and 0.4 <= forward <= 1


def test_wide_sampling_is_even_and_reaches_behind():
    rng = np.random.default_rng(0)
    placements = [sampling.sample_placement(rng, is_wide=True) for _ in range(600)]
    _, pitch, roll = np.transpose([Pose(p.head, np.zeros(2), 1).angles for p in placements])
    for angles, most in ((pitch, 25), (roll, 20)):
        assert np.histogram(angles, 4, (-most, most))[0].min() > 110
    lights = sampling.sample_lights(rng, 300, placements[0], is_wide=True)
    assert sum(abs(light.azimuth) > 100 for light in lights) > 5
    assert min(light.size for light in lights) < 3 and max(light.size for light in lights) > 50


def test_shards_cover_the_set_and_nobody_is_in_two_splits(tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.glb").touch()
    settings = SetSettings(64, 1, 1, "wide", 0, ("39",))
    whole = plan(tmp_path, Path("set"), settings, 3, (1, 1))
    parts = [s for i in (1, 2, 3) for s in plan(tmp_path, Path("set"), settings, 3, (i, 3))]
    assert len(parts) == 40 and set(parts) == set(whole)
    splits = {s.name: {scene.parent.name for scene in s.scenes} for s in whole}
    assert splits["39.glb"] == {"test"} and all(len(own) == 1 for own in splits.values())
    assert set().union(*splits.values()) == {"train", "val", "test"}


@pytest.mark.parametrize(
    "words, cause",
    [
        ("empty", "no glTF, FBX or OBJ"),
        ("people --test nobody", "matches the test pattern"),
        ("people --shard 3/2", "such as 1/4"),
        ("people --blender missing-program", "pip install bpy"),
    ],
)
def test_bad_commands_make_nothing(photo, refuse, words, cause):
    for name in ("empty", "people"):
        Path(name).mkdir()
    Path("people/a.obj").touch()
    assert cause in refuse("render", *words.split(), "-o", "set") and not Path("set").exists()


@pytest.fixture(scope="module")
def people(portrait, tmp_path_factory):
    """The portrait on its own depth, as an OBJ in inches that faces away from the camera."""
    folder, person = tmp_path_factory.mktemp("people"), portrait.faces[0].person
    points, (columns, rows) = person.head.points * (-1, 1, -1) / 2.54, person.head.frame.size
    inside = person.head.frame.take(person.silhouette.cover, person.silhouette.frame) > 0.5
    lines = ["mtllib bust.mtl", "usemtl skin"]
    for row, column in np.ndindex(rows, columns):
        lines.append("v {} {} {}".format(*points[row, column]))
        lines.append(f"vt {(column + 0.5) / columns} {1 - (row + 0.5) / rows}")
    for row, column in np.argwhere(inside[:-1, :-1]):
        corners = 1 + row * columns + column + np.array([0, columns, columns + 1, 1])
        lines.append("f " + " ".join(f"{corner}/{corner}" for corner in corners))
    (folder / "bust.obj").write_text("\n".join(lines))
    (folder / "bust.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    frame = person.head.frame
    read(portrait.photo.pixels[frame.box.inside()]).save(folder / "skin.png")
    return folder


@needs_blender
def test_axes_and_units_hold_on_a_rendered_picture(people):
    with running(find_blender(None), 2) as blender:
        model = load_person(blender, people / "bust.obj")
        turned = model.vertices @ sampling.rotation(20).T
        blender.arrange(Props(turned, [], np.ones_like(turned)), Props.none(), 0.6, 300, 42)
        aim = np.array([0, 0, 9.0])
        sky = blender.render(None, aim, 192, 4, sky=1)
        lights = [
            Light(),
            Light(60),
            Light(elevation=50),
            Light.from_paper((-1, 0.6, -1, 1, 1, 1, 1)),
        ]
        renders = [blender.render(light, aim, 192, 4) for light in lights]
    (found,) = facelight.analyze(SRGB.encode(0.8 * sky.rgb)).faces
    pose, placed = found.person.head.pose, average_face().landmarks @ sampling.rotation(20).T
    assert_allclose(pose.angles, (20, 0, 0), atol=8)
    middle = 95.5 + placed[:, :2].mean(axis=0) * (1, -1) * 192 / 42
    assert_allclose(found.landmarks[:, :2].mean(axis=0), middle, atol=4)
    assert pose.scale == pytest.approx(192 / 42, rel=0.08)
    face = np.s_[70:125, 80:130]
    for light, render in zip(lights, renders, strict=True):
        shading = (luminance(render.rgb) / (luminance(sky.rgb) + 0.01))[face].ravel()
        lambert = np.maximum(render.normals[face] @ light.direction, 0).ravel()
        assert np.corrcoef(shading, lambert)[0, 1] > 0.6
        assert shading.mean() == pytest.approx(lambert.mean(), abs=0.12)


@needs_blender
def test_a_set_is_rendered_resumed_and_trained_on(people, tmp_path, run):
    out = tmp_path / "set"
    assert "2 scenes" in run("render", people, "-o", out, *SMALL)
    first, second = scenes_in(out, "train")
    assert len(first.lights) == 4 and first.lights[1] != second.lights[1]
    assert first["light_3"].shape == first["normals"].shape == (64, 64, 3)
    assert 0.1 < first["matte"].mean() < 0.9 and first["face"].max() == 1
    assert 0 < first["highlight_0"].sum() < 0.3 * luminance(first["light_0"]).sum()
    assert read(out / "contact-sheet.png").pixels.max() > 100

    kept, before = first.path.stat().st_mtime_ns, second["light_2"]
    second.path.unlink()
    run("render", people, "-o", out, *SMALL)
    assert first.path.stat().st_mtime_ns == kept
    assert_array_equal(Scene(second.path)["light_2"], before)
    brief = ["--set=epochs=1", "--set=epoch=8", "--set=validation=1"]
    assert "1 steps" in run("train", out, "-o", tmp_path / "run", "--config=small", "--cpu", *brief)


@needs_blender
@pytest.mark.skipif("python" not in Path(BLENDER or "").name, reason="converts with bpy")
def test_gltf_and_fbx_are_read_and_a_broken_model_does_not_end_the_run(people, tmp_path, capsys):
    folder = shutil.copytree(people, tmp_path / "people")
    convert = (
        "import bpy; bpy.ops.wm.read_factory_settings(use_empty=True);"
        "bpy.ops.wm.obj_import(filepath='bust.obj');"
        "bpy.ops.export_scene.gltf(filepath='a.glb'); bpy.ops.export_scene.fbx(filepath='b.fbx')"
    )
    subprocess.run([BLENDER, "-c", convert], cwd=folder, check=True, capture_output=True)
    (folder / "bust.obj").unlink()
    (folder / "broken.glb").write_text("glTF")
    words = [
        "render",
        str(folder),
        "-o",
        str(tmp_path / "set"),
        *SMALL,
        "--scenes=1",
        "--sampling=paper",
    ]
    assert main(words) == 1
    out, err = capsys.readouterr()
    assert "2 scenes" in out and "passed over broken.glb: Blender cannot import it" in err


def test_a_photos_features_land_on_the_models(close_up, tmp_path):
    Image.fromarray(close_up).save(tmp_path / "smiling.png")
    with pytest.raises(ReadError, match="closed lips"):
        read_skins(tmp_path)
    face = facelight.analyze(close_up).faces[0]
    marks = average_face().landmarks
    skin = Skin(close_up.astype("f"), np.ones(3), face.landmarks[:, :2])
    colors, inside = skin.on(np.vstack([marks[[4, 205, 425], :2], [(12, 0)]]), marks)
    columns, rows = np.rint(face.landmarks[[4, 205, 425], :2]).astype(int).T
    assert_allclose(colors[:3], close_up[rows, columns], atol=25)
    assert inside.round(1).tolist() == [1, 1, 1, 0]

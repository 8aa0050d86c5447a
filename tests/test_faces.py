import cv2
import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal

import facelight
from facelight import NoFaceError, ReadError
from facelight.face.landmarks import find_faces
from facelight.media.color import SRGB
from facelight.media.frames import Pyramid

NOSE = 1


def test_the_face_is_found_with_its_shape_and_matte(portrait):
    (face,) = portrait.faces
    assert_allclose(face.landmarks[NOSE, :2], (224, 129), atol=5)
    assert np.abs(face.angles).max() < 12
    matte, normals, depth = (np.asarray(portrait.view(n)) for n in ("matte", "normals", "depth"))
    assert matte[40:400, 200:250].min() == 255 and not matte[:100, 330:].any()
    assert normals[125, 185, 0] < 90 < 166 < normals[125, 262, 0]
    assert depth[128, 224, 0] > depth[125, 190, 0] > depth[205, 224, 0]


@pytest.mark.parametrize("degrees", [-40, 25, 90, 180])
def test_a_tilted_head(astronaut, portrait, degrees):
    turn = cv2.getRotationMatrix2D((224, 200), -degrees, 1)
    (face,) = facelight.analyze(cv2.warpAffine(astronaut, turn, (512, 512))).faces
    turned = face.angles[2] - portrait.faces[0].angles[2]
    assert abs((turned - degrees + 180) % 360 - 180) < 5


@pytest.mark.parametrize("crop", [np.s_[:, 195:], np.s_[85:], np.s_[:160], np.s_[75:175, 180:270]])
def test_a_face_cut_by_the_frame(astronaut, crop):
    portrait = facelight.analyze(astronaut[crop])
    assert len(portrait.faces) == 1
    assert np.abs(np.asarray(portrait.relight("split")).astype(int) - astronaut[crop]).max() > 50


def test_50_pixel_faces_and_a_large_one_in_12_megapixels_are_each_found_once(astronaut):
    photo = cv2.resize(skimage.data.coffee(), (4000, 3000))
    places = [(100, 100, 245), (1300, 2600, 245), (1900, 500, 245), (2500, 1200, 1500)]
    for x, y, side in places:
        photo[y : y + side, x : x + side] = cv2.resize(astronaut, (side, side), interpolation=3)
    noses = [face.landmarks[NOSE, :2] for face in facelight.analyze(photo).faces]
    assert_allclose(noses, [(x + side * 0.437, y + side * 0.252) for x, y, side in places], atol=12)


def test_each_face_of_a_crowd_is_found_in_its_own_place(astronaut):
    photo, side = np.full((2400, 3200, 3), 120, np.uint8), 260
    small = cv2.resize(astronaut, (side, side), interpolation=cv2.INTER_AREA)
    places = [(40 + 148 * n, 60 + 430 * (n % 5)) for n in range(20)]
    for x, y in places:
        photo[y : y + side, x : x + side] = small
    noses = [face.landmarks[NOSE, :2] for face in find_faces(Pyramid(photo, SRGB))]
    assert_allclose(noses, np.array(places) + side * np.array([0.437, 0.252]), atol=6)


@pytest.mark.parametrize("side", [250, 2000])
def test_normalize_finds_a_large_photos_only_face_at_any_size(astronaut, side):
    photo = cv2.resize(skimage.data.coffee(), (3000, 2200))
    photo[90 : 90 + side, 700 : 700 + side] = cv2.resize(astronaut, (side, side), interpolation=3)
    found, wanted = (np.ravel(facelight.normalize(x, method="none")) for x in (photo, astronaut))
    assert np.corrcoef(found, wanted)[0, 1] > 0.9


def test_in_a_group_each_pixel_has_one_owner(pair):
    both = facelight.analyze(pair)
    assert [face.number for face in both.faces] == [0, 1]
    total = np.zeros(pair.shape[:2], int)
    for face in both.faces:
        total[face.matte.box.inside()] += face.matte.share
    assert total.max() <= 260 and total[200:340, 150:250].min() >= 250


def test_one_face_of_a_group_can_be_picked(pair):
    relit = np.asarray(facelight.relight(pair, "split", face=1))
    assert_array_equal(relit[:, :330], pair[:, :330])
    assert (relit[95:160, 545:605] != pair[95:160, 545:605]).mean() > 0.9
    with pytest.raises(NoFaceError, match="faces 0 to 1"):
        facelight.analyze(pair, face=2)


@pytest.mark.parametrize("kind", ["bool", "grey", "cut-out", "half size"])
def test_a_supplied_mask_is_the_matte(astronaut, kind):
    inside = np.zeros((512, 512), bool)
    inside[60:180, 170:280] = True
    grey = inside * np.uint8(255)
    masks = {"bool": inside, "grey": grey, "cut-out": np.dstack([astronaut, grey])}
    relit = facelight.relight(astronaut, "split", mask=masks.get(kind, grey[::2, ::2]))
    changed = (np.asarray(relit) != astronaut).any(axis=2)
    assert changed[inside].mean() > 0.9
    assert changed.sum() == changed[59:181, 169:281].sum()


def test_a_mask_that_cannot_be_meant_is_refused(astronaut):
    with pytest.raises(ReadError, match="not the shape of the photo"):
        facelight.analyze(astronaut, mask=np.ones((100, 200), bool))
    with pytest.raises(ReadError, match="all black"):
        facelight.analyze(astronaut, mask=np.zeros((512, 512), bool))


def test_a_mask_that_is_far_from_the_face_is_still_used(astronaut):
    mask = np.zeros((512, 512), bool)
    mask[400:410, 100:110] = True
    changed = (np.asarray(facelight.relight(astronaut, "split", mask=mask)) != astronaut).any(
        axis=2
    )
    assert 0 < changed.sum() == changed[mask].sum()


@pytest.mark.parametrize("name", ["coffee", "brick", "grass", "text", "coins"])
def test_things_are_not_faces(name):
    with pytest.raises(NoFaceError, match="no face"):
        facelight.analyze(getattr(skimage.data, name)())


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (300, 300)])
def test_blank_pictures_have_no_face(shape):
    with pytest.raises(NoFaceError):
        facelight.analyze(np.zeros((*shape, 3), np.uint8))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import sph_harm_y

from facelight import Light
from facelight.arrays import blur, spread, unit
from facelight.engines.shading import cast_shadow, diffuse
from facelight.lighting.estimate import fit_key
from facelight.lighting.harmonics import (
    UNIFORM,
    fit_light,
    fit_light_robustly,
    harmonic_basis,
    harmonics,
)

SPHERE = unit(np.random.default_rng(0).normal(size=(4000, 3)))
FRONT = SPHERE[SPHERE[:, 2] > 0.2]
directions = st.builds(Light, st.floats(-70, 70), st.floats(-60, 60))


def test_harmonics_match_scipys():
    polar, around = np.arccos(SPHERE[:, 2]), np.arctan2(SPHERE[:, 1], SPHERE[:, 0])
    expected = []
    for order in range(3):
        for m in range(-order, order + 1):
            y = sph_harm_y(order, abs(m), polar, around) * (-1) ** m * (2**0.5 if m else 1)
            expected.append(y.imag if m < 0 else y.real)
    assert_allclose(harmonics(SPHERE), np.transpose(expected), atol=1e-5)


@given(directions)
def test_nine_harmonics_hold_a_clamped_cosine(light):
    exact = np.maximum(SPHERE @ light.direction, 0)
    error = harmonic_basis(SPHERE) @ harmonics(light.direction) - exact
    assert np.sum(error**2) < 0.01 * np.sum(exact**2)  # 99.2% of the energy: Basri and Jacobs


def test_uniform_light_shades_nothing():
    assert_allclose(harmonic_basis(SPHERE) @ UNIFORM, 1)


@given(st.integers(0, 1000))
def test_least_squares_recovers_the_light(seed):
    light, basis = np.random.default_rng(seed).normal(size=9), harmonic_basis(SPHERE)
    assert_allclose(fit_light(basis, basis @ light, np.ones(len(basis)), 0), light, atol=1e-8)


def test_the_robust_fit_sees_past_dark_features():
    basis, light = harmonic_basis(FRONT), harmonics(Light(30).direction) + 0.5 * UNIFORM
    image, weights = (
        basis @ light * np.where(np.arange(len(FRONT)) % 6, 1, 0.1),
        np.ones(len(FRONT)),
    )
    plain, (robust, _) = (f(basis, image, weights) for f in (fit_light, fit_light_robustly))
    errors = [np.abs(basis @ (found - light)).mean() for found in (robust, plain)]
    assert errors[0] < 0.3 * errors[1]


@given(directions)
def test_the_key_light_is_found(light):
    shading = 0.3 + 0.8 * np.maximum(FRONT @ light.direction, 0)
    key, ambient = fit_key(FRONT, shading, np.ones(len(FRONT)))
    assert key.direction @ light.direction > np.cos(np.radians(7))
    assert_allclose((key.intensity, ambient), (0.8, 0.3), atol=0.06)


@given(directions)
def test_a_small_far_light_is_lambertian(light):
    far = Light(light.azimuth, light.elevation, size=0, distance=1000)
    lit = diffuse(SPHERE, 10 * SPHERE, far)
    assert_allclose(lit, np.maximum(SPHERE @ light.direction, 0), atol=0.03)


def test_light_falls_off_with_the_square_of_distance():
    lit = diffuse(
        np.array([[0, 0, 1.0]] * 2), np.array([[0, 0, 0], [0, 0, -100.0]]), Light(distance=1)
    )
    assert_allclose(lit, (1, 0.25))


def shadow_of_a_wall(size):
    """Along the floor, from a wall 4 cm high that ends at column 100, at 10 pixels a cm."""
    depth = np.zeros((20, 220), np.float32)
    depth[:, :100] = 4
    return cast_shadow(depth, 10, Light(azimuth=-45, size=size))[10]


def test_a_shadow_falls_away_from_the_light_and_is_as_long_as_it_should_be():
    seen = shadow_of_a_wall(2)
    assert seen[:90].min() > 0.99 and seen[108:122].max() < 0.05 and seen[165:].min() > 0.95
    assert 110 + np.argmax(seen[110:] > 0.5) == pytest.approx(140, abs=8)


def test_a_larger_light_casts_a_softer_shadow():
    hard, soft = (np.diff(shadow_of_a_wall(size)[115:]).max() for size in (2, 60))
    assert soft < 0.5 * hard


@given(st.floats(0.5, 20))
def test_blur_has_the_width_asked_for(sigma):
    line = np.zeros((16, 256), np.float32)
    line[:, 127:129] = 1
    row = blur(line, sigma)[8]
    width = np.sqrt(row @ (np.arange(256) - 127.5) ** 2 / row.sum())
    assert width == pytest.approx(np.hypot(sigma, 0.5), rel=0.1)


def test_spread_carries_known_values_everywhere():
    weight = np.zeros((90, 70), np.float32)
    weight[10:20, 10:20] = 1
    assert_allclose(spread(np.where(weight, 0.7, 99).astype("f"), weight, 2), 0.7, rtol=1e-3)

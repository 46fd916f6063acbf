"""Device profiles as files."""

import json

import pytest

from glslcoop.devices.profile import MatrixCombination, ProfileError, load_profile, shipped_profiles
from glslcoop.devices.properties import LISTINGS, make_profile, properties_of, rows_of

# A file of format version 1, which must stay readable.
FIRST_VERSION = {
    "format": "glslcoop-device-profile",
    "version": 1,
    "name": "Some GPU",
    "api_version": [1, 3, 0],
    "features": ["shaderInt8"],
    "limits": {"maxComputeWorkGroupSize": [64, 64, 1], "maxComputeSharedMemorySize": 16384},
    "matrix_combinations": [{"m": 8, "n": 8, "k": 4, "a": "f16", "b": "f16", "c": "f32", "result": "f32"}],
}


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "gpu.json").write_text(text, encoding=encoding)
    return load_profile(tmp_path / "gpu.json")


@pytest.mark.parametrize("name", shipped_profiles())
def test_shipped_profiles_survive_saving(name, tmp_path):
    load_profile(name).save(tmp_path / "copy.json")
    assert load_profile(tmp_path / "copy.json") == load_profile(name)


@pytest.mark.parametrize("name", shipped_profiles())
def test_a_shipped_profile_is_whole_and_survives_vulkans_structures(name):
    profile = load_profile(name)
    assert profile.source and profile.vendor_id and profile.driver_id and "maxImageDimension2D" in profile.limits
    assert bool(profile.matrix_combinations) == ("VK_KHR_cooperative_matrix" in profile.extensions)
    rows = {listing.structure: rows_of(profile, listing) for listing in LISTINGS}
    assert make_profile(properties_of(profile), profile.extensions, profile.features, rows, profile.source) == profile


def test_an_older_profile_has_the_known_quirks_of_its_driver(tmp_path):
    assert (
        load(tmp_path, json.dumps(FIRST_VERSION | {"driver": "llvmpipe Mesa 25"})).quirks
        == load_profile("lavapipe").quirks
    )
    assert not load(tmp_path, json.dumps(FIRST_VERSION | {"driver": "llvmpipe Mesa 99", "quirks": []})).quirks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_first_version_with_unknown_keys(tmp_path, encoding):
    later = {"colour": "green", "limits": FIRST_VERSION["limits"] | {"pointSizeRange": [0.5, 64.0]}}
    profile = load(tmp_path, json.dumps(FIRST_VERSION | later), encoding)
    assert profile.matrix_combinations == (MatrixCombination(8, 8, 4, "f16", "f16", "f32", "f32"),)
    assert (profile.features, profile.limits["maxComputeWorkGroupSize"]) == ({"shaderInt8"}, (64, 64, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2, which needs a newer glslcoop"),
        ({"version": "1"}, "`version` must be a whole number"),
        ({"format": "other"}, "not a device profile"),
        ({"name": None}, "`name` must be a string"),
        ({"api_version": [1]}, "`api_version` must be three numbers"),
        ({"features": "shaderInt8"}, "`features` must be a list"),
        ({"limits": {"maxComputeSharedMemorySize": "big"}}, "`limits.maxComputeSharedMemorySize` must be"),
        ({"limits": {"maxComputeWorkGroupSize": 64}}, "`limits.maxComputeWorkGroupSize` must be"),
        ({"matrix_combinations": [{"m": 8}]}, r"`matrix_combinations\[0\].n` is missing"),
        ({"flexible_combinations": [FIRST_VERSION["matrix_combinations"][0] | {"k": 0}]}, "has a size of 0"),
    ],
)
def test_damaged_fields(tmp_path, change, message):
    with pytest.raises(ProfileError, match=f"gpu.json: .*{message}"):
        load(tmp_path, json.dumps(FIRST_VERSION | change))


@pytest.mark.parametrize("text", ["", '{"format":', "[" * 100_000, "9" * 10_000], ids=len)
def test_damaged_json(tmp_path, text):
    with pytest.raises(ProfileError, match="not valid JSON"):
        load(tmp_path, text)


def test_missing_profiles(tmp_path):
    with pytest.raises(ProfileError, match="no device profile `h200`.*`nvidia-h200`"):
        load_profile("h200")
    with pytest.raises(ProfileError, match="cannot read"):
        load_profile(tmp_path)

"""`glslcoop devices --import`. The emulator's tests give it the text of the real `vulkaninfo`."""

import json

import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main
from glslcoop.devices.importing import import_profiles
from glslcoop.devices.profile import MatrixCombination, ProfileError, load_profile

KHRONOS = {
    "profiles": {"VP_SOME": {"label": "Some GPU driver 1.0 on Linux", "capabilities": ["device", ["either", "or"]]}},
    "capabilities": {
        "device": {
            "extensions": {"VK_KHR_cooperative_matrix": 2},
            "features": {"VkPhysicalDeviceFeatures": {"shaderInt16": True, "shaderInt64": False}},
            "properties": {
                "VkPhysicalDeviceProperties": {
                    "apiVersion": 4206592,
                    "vendorID": 4098,
                    "limits": {"maxComputeWorkGroupSize": [64, 32, 1], "minTexelOffset": -8},
                },
                "VkPhysicalDeviceSubgroupSizeControlPropertiesEXT": {
                    "requiredSubgroupSizeStages": ["VK_SHADER_STAGE_COMPUTE_BIT", "VK_SHADER_STAGE_ALL"]
                },
                "VkPhysicalDeviceSubgroupProperties": {"supportedOperations": ["VK_SUBGROUP_FEATURE_BASIC_BIT"]},
            },
        }
    },
}
DEVICE = """GPU{0}:
VkPhysicalDeviceProperties:
---------------------------
\tapiVersion = 1.3.0 (4206592)
\tdeviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
\tdeviceName = Card {0} (rev 2)

VkPhysicalDeviceLimits:
-----------------------
\tmaxComputeSharedMemorySize = 0x8000
\tmaxComputeWorkGroupSize: count = 3
\t\t64
\t\t64
\t\t1

Device Extensions: count = 1
\tVK_KHR_cooperative_matrix : extension revision 2

vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR:
--------------------------------------------------
\tVkCooperativeMatrixPropertiesKHR:
\t\tMSize = 8
\t\tNSize = 16
\t\tKSize = 32
\t\tAType = COMPONENT_TYPE_SINT8_KHR
\t\tBType = COMPONENT_TYPE_UINT8_KHR
\t\tCType = COMPONENT_TYPE_SINT32_KHR
\t\tResultType = COMPONENT_TYPE_SINT32_KHR
\t\tsaturatingAccumulation = true
\t\tscope = SCOPE_SUBGROUP_KHR
"""


def test_a_khronos_profile_and_what_it_lacks(tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(KHRONOS))
    ((profile, lacks),) = import_profiles(tmp_path / "report.json")
    assert (profile.name, profile.api_version, profile.features) == ("Some GPU", (1, 3, 0), {"shaderInt16"})
    assert profile.limits == {
        "maxComputeWorkGroupSize": (64, 32, 1),
        "minTexelOffset": -8,
        "requiredSubgroupSizeStages": 32,
    }
    assert profile.subgroup_operations == {"basic"}
    assert {"the shapes and types of `VK_KHR_cooperative_matrix`", "the device id"} < set(lacks)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_text_of_vulkaninfo_with_two_devices(tmp_path, encoding, newline):
    report, output = tmp_path / "report.txt", tmp_path / "card.json"
    report.write_text(DEVICE.format(0) + DEVICE.format(1), encoding, newline=newline)
    result = CliRunner().invoke(main, ["devices", "--import", str(report), "card 1", "-o", str(output)])
    assert result.exit_code == 0 and "lacks the vendor id" in result.stderr and "shapes" not in result.stderr
    profile = load_profile(output)
    assert (profile.name, profile.device_type) == ("Card 1 (rev 2)", "discrete_gpu")
    assert profile.limits == {"maxComputeSharedMemorySize": 32768, "maxComputeWorkGroupSize": (64, 64, 1)}
    assert profile.matrix_combinations == (MatrixCombination(8, 16, 32, "s8", "u8", "s32", "s32", True),)


@pytest.mark.parametrize(
    ("text", "message"),
    [("hello", "neither"), ("{}", "neither"), ('{"profiles": {"a": {}}}', "damaged"), ("{", "damaged")],
)
def test_what_is_no_report(tmp_path, text, message):
    (tmp_path / "report").write_text(text)
    with pytest.raises(ProfileError, match=message):
        import_profiles(tmp_path / "report")

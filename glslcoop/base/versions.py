"""The versions of SPIR-V, and the newest that each version of Vulkan guarantees."""

from glslcoop.base.hints import Final

# As a module's header writes them.
SPIRV_1_0: Final = 0x10000
SPIRV_1_3: Final = 0x10300
SPIRV_1_4: Final = 0x10400
SPIRV_1_5: Final = 0x10500
SPIRV_1_6: Final = 0x10600

SPIRV_VERSIONS: Final = {f"spv1.{minor}": SPIRV_1_0 | (minor << 8) for minor in range(7)}
TARGET_ENVS: Final = {
    "vulkan1.0": SPIRV_1_0,
    "vulkan1.1": SPIRV_1_3,
    "vulkan1.2": SPIRV_1_5,
    "vulkan1.3": SPIRV_1_6,
    "vulkan1.4": SPIRV_1_6,
}

# The outside tools that the tests compare with and run on. Users of glslcoop need none of them.
# conda-forge lacks one, SPIRV-Cross, which is Debian's `spirv-cross` and part of the Vulkan SDK.
name: glslcoop
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - spirv-tools=2026.4
  - glslang=16.6.0
  - shaderc=2026.3
  - mesa-lavapipe
  - libvulkan-loader
  - vulkan-tools
  - vulkan-validation-layers
  - cmake
  - ninja
  - nvim

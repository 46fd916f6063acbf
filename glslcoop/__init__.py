"""A GLSL-to-SPIR-V compiler for cooperative matrix and vector shaders."""

__version__ = "0.2.0"
__all__ = [
    "BuildError",
    "BuildResult",
    "Candidate",
    "CompileError",
    "Costs",
    "Device",
    "DeviceArray",
    "DeviceProfile",
    "Diagnostic",
    "FindingWarning",
    "JobResult",
    "Kernel",
    "Note",
    "ProfileError",
    "Reflection",
    "RunError",
    "RunResult",
    "SavedLaunch",
    "Sampler",
    "Shader",
    "Snapshot",
    "SpirvError",
    "Store",
    "Statistics",
    "Texture",
    "Timing",
    "Tuning",
    "bench",
    "build",
    "check",
    "check_pipeline",
    "compile",
    "compile_file",
    "costs",
    "disassemble",
    "draw",
    "list_devices",
    "load_launch",
    "open_device",
    "reflect",
    "run",
    "sanitize",
    "tune",
    "watch",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from glslcoop.api import Shader, check, compile, compile_file
    from glslcoop.checking import check_pipeline
    from glslcoop.devices.profile import DeviceProfile, ProfileError
    from glslcoop.diagnostics.messages import CompileError, Diagnostic, Note
    from glslcoop.driver.refusal import BuildError
    from glslcoop.jobs.build import BuildResult, build
    from glslcoop.jobs.job_files import JobResult
    from glslcoop.runtime.costs import Costs, costs
    from glslcoop.runtime.dispatch import RunResult, run
    from glslcoop.runtime.drawing import draw
    from glslcoop.runtime.errors import FindingWarning, RunError
    from glslcoop.runtime.host.arrays import DeviceArray
    from glslcoop.runtime.host.textures import Texture
    from glslcoop.runtime.launch import Sampler
    from glslcoop.runtime.resident import Device, open_device
    from glslcoop.runtime.resident.kernels import Kernel
    from glslcoop.runtime.sanitizer import sanitize
    from glslcoop.runtime.saved.reading import SavedLaunch, load_launch
    from glslcoop.runtime.statistics import Statistics
    from glslcoop.runtime.timing import Timing, bench
    from glslcoop.runtime.tuning import Candidate, Tuning, tune
    from glslcoop.runtime.vulkan import list_devices
    from glslcoop.runtime.watch import Snapshot, Store, watch
    from glslcoop.spirv.disassembler import disassemble
    from glslcoop.spirv.reader import SpirvError
    from glslcoop.spirv.reflection import Reflection, reflect
else:
    # Each name is imported on first use, so that a compilation pays for neither NumPy nor anything else unused.
    _HOMES = {
        "api": ("Shader", "check", "compile", "compile_file"),
        "jobs.build": ("BuildResult", "build"),
        "driver.refusal": ("BuildError",),
        "jobs.job_files": ("JobResult",),
        "checking": ("check_pipeline",),
        "devices.profile": ("DeviceProfile", "ProfileError"),
        "diagnostics": ("CompileError", "Diagnostic", "Note"),
        "runtime.costs": ("Costs", "costs"),
        "runtime.watch": ("Snapshot", "Store", "watch"),
        "runtime.dispatch": ("RunResult", "run"),
        "runtime.drawing": ("draw",),
        "runtime.host.textures": ("Texture",),
        "runtime.launch": ("Sampler",),
        "runtime.statistics": ("Statistics",),
        "runtime.errors": ("FindingWarning", "RunError"),
        "runtime.sanitizer": ("sanitize",),
        "runtime.host.arrays": ("DeviceArray",),
        "runtime.resident.kernels": ("Kernel",),
        "runtime.resident": ("Device", "open_device"),
        "runtime.saved.reading": ("SavedLaunch", "load_launch"),
        "runtime.timing": ("Timing", "bench"),
        "runtime.tuning": ("Candidate", "Tuning", "tune"),
        "runtime.vulkan": ("list_devices",),
        "spirv.disassembler": ("disassemble",),
        "spirv.reader": ("SpirvError",),
        "spirv.reflection": ("Reflection", "reflect"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(__import__(f"glslcoop.{module}", fromlist=names), name)
                return value
        raise AttributeError(f"module 'glslcoop' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]

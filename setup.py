"""Compiles the passes with mypyc. Without a C compiler, with GLSLCOOP_PURE=1 or when editable, the build is pure."""

import os
import shutil
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext, customize_compiler, new_compiler
from setuptools.dist import Distribution
from setuptools.errors import BaseError, CCompilerError

COMPILED = [
    "arguments/*.py",
    "base/*.py",
    "builtins/**/*.py",
    "checker/**/*.py",
    "cli/commands.py",
    "cli/common.py",
    "cli/delivery.py",
    "cli/entry.py",
    "cli/preloading.py",
    "diagnostics/__init__.py",
    "diagnostics/allowances.py",
    "diagnostics/messages.py",
    "diagnostics/reporter.py",
    "diagnostics/terminal.py",
    "driver/__init__.py",
    "driver/compilation.py",
    "driver/outputs.py",
    "driver/passes.py",
    "driver/refusal.py",
    "emitter/**/*.py",
    "hazards/**/*.py",
    "ir/**/*.py",
    "spec/*.py",
    "spirv/__init__.py",
    "spirv/disassembler.py",
    "spirv/reader.py",
    "spirv/scalars.py",
    "syntax/**/*.py",
    "transforms/__init__.py",
    "transforms/bindings.py",
]
NOT_COMPILED = [
    "arguments/keywords.py",
    "arguments/requests.py",
    "base/hints.py",
    "base/records.py",
    "syntax/grammar.py",  # only the generator of the tables reads it
    # Each compiled name is set up at every start. These are mostly data, or seldom needed.
    "spec/tables.py",
    "spec/vulkan.py",
    "ir/rewriting.py",
    "syntax/recovery/cascades.py",
    "extensions/cooperative_matrix_*.py",
    "extensions/image_processing.py",
    "extensions/messages.py",
    "extensions/rays.py",
    "extensions/tensors.py",
    "extensions/vendors.py",
]
WHOLE_PROGRAM = ["-flto=auto", "-O3", "-fno-plt"]  # inlines across modules, and mypyc's list operations


def can_build(flags=()):
    with tempfile.TemporaryDirectory() as scratch:
        probe = Path(scratch, "probe.c")
        probe.write_text("#include <Python.h>\nint probe(void) { return 0; }\n")
        try:
            compiler = new_compiler()
            customize_compiler(compiler)
            headers = [sysconfig.get_path("include")]
            objects = compiler.compile([str(probe)], scratch, include_dirs=headers, extra_postargs=list(flags))
            if flags:
                compiler.link_shared_object(objects, "probe.so", scratch, extra_postargs=list(flags))
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def extensions():
    from mypyc.build import mypycify

    paths = [path for pattern in COMPILED for path in sorted(Path("glslcoop").glob(pattern))]
    paths = [path.as_posix() for path in paths if not any(map(path.match, NOT_COMPILED))]
    flags = ["--config-file=", "--follow-imports=silent", f"--cache-dir={os.devnull}"]
    # The public names would pull in the whole package, and tie all its modules into one import cycle.
    flags += ["--shadow-file", os.path.join("glslcoop", "__init__.py"), os.devnull]
    return mypycify(flags + paths, opt_level="2", debug_level="0", multi_file=True, group_name="glslcoop")


class BuildInParallel(build_ext):
    """setuptools compiles the files of one extension one after another, and nearly all of ours are in one."""

    def build_extensions(self):
        compile_files = self.compiler.compile

        def compile_in_parallel(sources, **options):
            def compile_one(source):
                return compile_files([source], **options)[0]

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(compile_one, sources))

        if self.compiler.compiler_type == "unix":
            self.compiler.compile = compile_in_parallel
            flags = WHOLE_PROGRAM if can_build(WHOLE_PROGRAM) else []
            for extension in self.extensions:
                # A newer compiler's warnings about generated code must not stop an install.
                extension.extra_compile_args = [*extension.extra_compile_args, *flags, "-Wno-error"]
                extension.extra_link_args = [*extension.extra_link_args, *flags]
        super().build_extensions()


class BuildLaunchers(Distribution().get_command_class("build_scripts")):
    """One script serves all three commands, and goes by its name."""

    def run(self):
        super().run()
        for name in ("glslcoop-glslc", "glslcoop-glslang"):
            shutil.copy(Path(self.build_dir, "glslcoop"), Path(self.build_dir, name))


native = os.environ.get("GLSLCOOP_PURE", "") in ("", "0")
if native and not can_build():
    native = False
    print("glslcoop: no C compiler with Python's headers, so the build is pure Python", file=sys.stderr)
# Not for metadata or an sdist, and not for an editable install, where binaries would shadow the sources.
building = not {"bdist_wheel", "build", "build_ext", "install"}.isdisjoint(sys.argv)

# Start-up is most of a command's time, so a wheel that is only for POSIX systems has a launcher of its own.
own_launcher = native and os.name == "posix"
if own_launcher:
    commands = ["glslcoop-launch = glslcoop.cli.entry:launch"]
else:
    commands = [f"glslcoop-{name} = glslcoop.cli.{name}:main" for name in ("glslc", "glslang")]
    commands.append("glslcoop = glslcoop.cli.entry:main")

setup(
    ext_modules=extensions() if native and building else [],
    cmdclass={"build_ext": BuildInParallel, "build_scripts": BuildLaunchers},
    entry_points={"console_scripts": commands},
    scripts=["scripts/glslcoop"] if own_launcher else [],
)

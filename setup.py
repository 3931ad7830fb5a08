"""Compile the one core for each instruction set and precision. The package picks among them when it runs."""

import os
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("gmmenum/core")
X86 = {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"]}
# The hot loops rely on being inlined with constant sizes.
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv"]
FLAGS += ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]


def instruction_sets():
    """The flags of each instruction set that the target may have."""
    target = sysconfig.get_platform()
    if target.startswith("macosx"):
        # One call may compile for Intel and Arm together (universal2), so each flag names its processor.
        target = os.environ.get("ARCHFLAGS") or target
        wider = {name: [word for flag in flags for word in ("-Xarch_x86_64", flag)] for name, flags in X86.items()}
    else:
        wider = X86
    return {"baseline": []} | (wider if any(name in target for name in ("x86_64", "amd64", "universal")) else {})


class BuildCore(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        if self.compiler.compiler_type == "msvc":
            self.adapt_to_windows()
        super().build_extensions()

    def adapt_to_windows(self):
        """MSVC has no vector types. clang-cl has, and takes MSVC's options, headers and linker."""
        self.compiler.initialize()
        asked = os.environ.get("CC", "")
        if clang := asked if "clang-cl" in asked else shutil.which("clang-cl"):
            self.compiler.cc = clang
            for each in self.extensions:
                each.extra_compile_args = [f"/clang:{flag}" for flag in each.extra_compile_args]
        else:
            self.warn("clang-cl is not on PATH, so the core gets one lane and will be several times slower.")
            self.extensions[:] = [each for each in self.extensions if "baseline" in each.name]
            for each in self.extensions:
                each.extra_compile_args = []


def engine(instructions, flags, precision):
    name = f"engine_{instructions}_{precision}"
    source = Path("build/engines") / f"{name}.pyx"
    if not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text('include "engine.pxi"\n')
    return Extension(
        f"gmmenum.core.{name}",
        [source.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[(CORE / "lanes.h").as_posix()],
        define_macros=[("GMMENUM_SINGLE", "1")] if precision == "single" else [],
        extra_compile_args=FLAGS + flags,
    )


setup(
    cmdclass={"build_ext": BuildCore},
    ext_modules=cythonize(
        [engine(*each, precision) for each in instruction_sets().items() for precision in ("single", "double")],
        include_path=[CORE.as_posix()],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
        },
    ),
)

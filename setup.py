"""Compile the one core for each instruction set and precision. The package picks among them when it runs."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("gmmenum/core")
INSTRUCTIONS = {"baseline": []}
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    INSTRUCTIONS["avx2"] = ["-mavx2", "-mfma"]
    INSTRUCTIONS["avx512"] = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"]
# The hot loops rely on being inlined with constant sizes.
FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv"]
FLAGS += ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]


class BuildCore(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        if self.compiler.compiler_type == "msvc":
            # It has no vector types, so wider instructions would gain nothing.
            self.extensions[:] = [each for each in self.extensions if "baseline" in each.name]
            for each in self.extensions:
                each.extra_compile_args = []
        super().build_extensions()


def engine(instructions, precision):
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
        extra_compile_args=FLAGS + INSTRUCTIONS[instructions],
    )


setup(
    cmdclass={"build_ext": BuildCore},
    ext_modules=cythonize(
        [engine(instructions, precision) for instructions in INSTRUCTIONS for precision in ("single", "double")],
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

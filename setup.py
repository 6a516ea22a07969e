"""The C extension. Everything else is in pyproject.toml."""

import re
import sys
import sysconfig
from glob import glob

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

if sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit("partsort does not support free-threaded Python; use the usual build, with the GIL")

MACROS: list[tuple[str, str | None]] = [("Py_LIMITED_API", "0x030A0000")]
LIBRARIES = []
if sysconfig.get_platform().startswith("win"):
    FLAGS = ["/std:c11", "/experimental:c11atomics", "/fp:precise"]
    if sysconfig.get_platform() == "win-amd64":
        # MSVC has no target attributes, so the AVX2 kernels are compiled apart.
        half = {"macros": [("PS_AVX2_HALF", None)], "cflags": [*FLAGS, "/arch:AVX2"]}
        LIBRARIES.append(("partsort_avx2", {"sources": ["csrc/core/partsort.c"], **half}))
        MACROS.append(("PS_AVX2_LINKED", None))
else:
    # Contraction would change results between CPUs. The next two change none, and let loops with
    # comparisons and square roots vectorise.
    FLAGS = ["-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
    FLAGS += ["-std=c11", "-O3", "-fvisibility=hidden"]


class BuildForEveryPython(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, fullname: str) -> str:
        """Python 3.15 adds the platform to ".abi3.so", and no earlier one finds such a file."""
        return re.sub(r"\.abi3-[\w-]+\.so$", ".abi3.so", super().get_ext_filename(fullname))


class BuildWithCore(build_py):  # type: ignore[misc]
    def run(self) -> None:
        """A wheel carries the core's sources, for `get_include`."""
        super().run()
        self.copy_tree("csrc/core", f"{self.build_lib}/partsort/include")


setup(
    cmdclass={"build_ext": BuildForEveryPython, "build_py": BuildWithCore},
    libraries=LIBRARIES,
    ext_modules=[
        Extension(
            "partsort._core",
            sources=["csrc/core/partsort.c", *sorted(glob("csrc/python/*.c"))],
            depends=sorted(glob("csrc/**/*.[ch]", recursive=True)),
            include_dirs=["csrc/core", numpy.get_include()],
            define_macros=MACROS,
            extra_compile_args=FLAGS,
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)

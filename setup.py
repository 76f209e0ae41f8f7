"""Build the kernels, and carry etc/ and man/ into the wheel."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

if sys.platform == "win32":
    sys.exit("On Windows, pstrain needs WSL. Run `wsl --install`, and install it there.")

# A wheel for other machines uses only Python's stable ABI, so that it serves 3.11 and every later
# version. A checkout does not, since Python would prefer any older kernels that are left in it.
IS_ABI3 = os.environ.get("PSTRAIN_ABI3") == "1"
COMPILER_OPTIONS = {
    # No -march: the vector code is chosen at run time (pyx/vector.h).
    "extra_compile_args": ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=fast"],
    "define_macros": [("Py_LIMITED_API", "0x030B0000")] if IS_ABI3 else [],
    "py_limited_api": IS_ABI3,
}
# Cython's code for memoryviews is compiled once, into this module, and not into every kernel.
SHARED_MODULE = "pstrain.kernels._cython_shared"


def files(folder: str, pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path(folder).glob(pattern))


kernels = [
    Extension(
        f"pstrain.kernels.{Path(source).stem}",
        [source],
        include_dirs=["pyx"],
        # An sdist carries these. It would lack `source`, which Cython replaces with its C.
        depends=[source, *files("pyx", "*.h"), *files("pyx", "*.pxi")],
        **COMPILER_OPTIONS,
    )
    for source in files("pyx", "*.pyx")
]
shared = Extension(SHARED_MODULE, [], **COMPILER_OPTIONS)

setup(
    packages=[*find_packages(include=["pstrain", "pstrain.*"]), "pstrain.etc"],
    package_dir={"pstrain.etc": "etc"},
    package_data={"": ["*.pyi", "py.typed", "templates/*"], "pstrain.etc": ["**/*"]},
    include_package_data=False,
    data_files=[("share/man/man1", files("man", "*.1"))],
    ext_modules=cythonize(
        [*kernels, shared],
        shared_utility_qualified_name=SHARED_MODULE,
        build_dir="build/cython",
        include_path=["pyx"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={
        "build_ext": {"parallel": True},
        "bdist_wheel": {"py_limited_api": "cp311"} if IS_ABI3 else {},
    },
)

"""Build the kernels, and carry etc/ and man/ into the wheel."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

if sys.platform == "win32":
    sys.exit("On Windows, pstrain needs WSL. Run `wsl --install`, and install pstrain there.")

# No -march: the vector code is chosen at run time (pyx/vector.h).
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=fast"]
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
        extra_compile_args=FLAGS,
    )
    for source in files("pyx", "*.pyx")
]
shared = Extension(SHARED_MODULE, [], extra_compile_args=FLAGS)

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
    options={"build_ext": {"parallel": True}},
)

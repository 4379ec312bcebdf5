"""Finds the headers, libraries and compilers that a build uses."""

import glob
import os
import shutil

from .failure import Failure
from .request import Request, words_in

MAJOR, MINOR, BUILD = 12, 8, 0
CCCL_PACKAGE = "cuda-cccl==0.3.4"
VERSION_MACROS = [
    f"-D__CUDACC_VER_MAJOR__={MAJOR}",
    f"-D__CUDACC_VER_MINOR__={MINOR}",
    f"-D__CUDACC_VER_BUILD__={BUILD}",
]


def cccl_cache() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "uma", "cccl")


def find_cccl() -> str | None:
    """The folder that holds cuda/, cub/ and thrust/."""
    if chosen := os.environ.get("UMA_CCCL"):
        return chosen
    folders = [f"{cccl_cache()}/cuda/cccl/headers/include"]
    if conda := os.environ.get("CONDA_PREFIX"):
        folders += glob.glob(f"{glob.escape(conda)}/targets/*/include/cccl")
        folders += [f"{conda}/include/cccl", f"{conda}/include"]
    return next((folder for folder in folders if os.path.exists(f"{folder}/cuda/atomic")), None)


def cccl_advice() -> str:
    return (
        "that header is part of CCCL, which is open source but not part of UMA. Get it with\n"
        f"  python3 -m pip install --no-deps --target {cccl_cache()} {CCCL_PACKAGE}\n"
        "or set UMA_CCCL to the folder that holds its cuda/, cub/ and thrust/."
    )


def find_clang() -> str:
    if chosen := os.environ.get("UMA_CLANG"):
        if found := shutil.which(chosen):
            return found
        raise Failure(f"UMA_CLANG is '{chosen}', which is not a program")
    if found := shutil.which("clang++-22") or shutil.which("clang-22"):
        return found
    raise Failure(
        "CUDA sources need Clang 22, and clang++-22 is not on the PATH. Install it with\n"
        "  sudo apt install clang-22                 (Debian; on Ubuntu, from apt.llvm.org)\n"
        "  conda install -c conda-forge clangxx=22   (without root)\n"
        "or set UMA_CLANG to its path."
    )


def find_openmp() -> str | None:
    """Clang's code needs LLVM's OpenMP library, which also serves code that GCC compiled."""
    try:
        prefix = os.path.dirname(os.path.dirname(os.path.realpath(find_clang())))
    except Failure:
        return None
    library = f"{prefix}/lib/libomp.so"
    return library if os.path.exists(library) else None


class Toolkit:
    def __init__(self, home: str, request: Request) -> None:
        self.home = home
        self.include = f"{home}/include"
        self.libraries = f"{home}/lib64"
        self.uma_libraries = os.path.dirname(os.path.dirname(home))
        cccl = find_cccl()
        self.include_folders = [self.include, *([cccl] if cccl else [])]
        chosen = request.last("--compiler-bindir", os.environ.get("NVCC_CCBIN", ""))
        if os.path.isdir(chosen):
            chosen = os.path.join(chosen, "g++")
        self.host_compiler = [chosen] if os.path.exists(chosen) else words_in(chosen) or ["g++"]

    def include_flags(self) -> list[str]:
        return [word for folder in self.include_folders for word in ("-isystem", folder)]

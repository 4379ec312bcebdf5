"""Takes one source file to preprocessed text, PTX or an object."""

import os

from . import depends, symbols
from .clang import Clang
from .cluster_sizes import add_cluster_sizes
from .failure import Failure
from .request import Request
from .runner import Runner, read, write
from .toolkit import VERSION_MACROS, Toolkit
from .wide_copies import widen_copies

LANGUAGES = {".cu": "cu", ".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".C": "c++"}


def language_of(request: Request, path: str) -> str | None:
    """None for what goes to the linker."""
    suffix = os.path.splitext(path)[1]
    if suffix in (".o", ".obj", ".a", ".lib", ".so", ".lo") or ".so." in os.path.basename(path):
        return None
    if language := request.last("--x", LANGUAGES.get(suffix, "")):
        return language
    raise Failure(f"cannot tell what kind of file {path} is; name its language with -x")


class Source:
    def __init__(self, request: Request, toolkit: Toolkit, runner: Runner, path: str) -> None:
        self._request = request
        self._toolkit = toolkit
        self._runner = runner
        self._path = path
        self._language = language_of(request, path)
        if not self._language:
            raise Failure(f"{path} is not a source file")
        self.dependencies = depends.Dependencies(request, runner, path)

    def preprocess(self, output: str) -> None:
        flags = [*self.dependencies.flags(), "-o", output]
        if self._language == "cu":
            self._clang().preprocess(flags)
        else:
            self._run_host_compiler(["-E", *flags])

    def to_text(self) -> str:
        """Through a file, because an attempt that fails has written some text too."""
        file = self._runner.scratch(self._path, ".i")
        self.preprocess(file)
        return "" if self._runner.is_dry else read(file)

    def to_ptx(self, output: str) -> None:
        if self._language != "cu":
            raise Failure(f"{self._path} is not CUDA, so it has no device code; try -x cu")
        self._device_pass(self._clang(), output)

    def to_image(self) -> str:
        """For a cubin or fatbin. Programs load those without a size, so the text has its end."""
        file = self._runner.scratch(self._path, ".ptx")
        self.to_ptx(file)
        return "" if self._runner.is_dry else read(file) + "\0"

    def to_object(self, output: str) -> None:
        if self._language != "cu":
            self._run_host_compiler(["-c", *self.dependencies.flags(), "-o", output])
            return
        clang, runner = self._clang(), self._runner
        ptx_file, image, draft, markers = (
            runner.scratch(self._path, suffix)
            for suffix in (".ptx", ".image", ".host.o", ".link.h")
        )
        self._device_pass(clang, ptx_file)
        ptx = "" if runner.is_dry else read(ptx_file)
        write(image, ptx + "\0")
        command = [*clang.host_command(image), *self.dependencies.flags()]
        if self._request.is_relocatable():
            write(markers, symbols.link_markers(ptx))
            self.dependencies.ignore(markers)
            command += ["-include", markers]
        else:
            symbols.check_whole(runner, self._path, ptx)
        clang.translate(command, ["-c", "-o", draft])
        symbols.rename_symbols(runner, draft, output)

    def _clang(self) -> Clang:
        return Clang(self._request, self._toolkit, self._runner, self._path)

    def _device_pass(self, clang: Clang, output: str) -> None:
        code = self._runner.scratch(self._path, ".ll")
        command = [*clang.device_command(), *self.dependencies.flags()]
        clang.translate(command, ["-S", "-emit-llvm", "-o", code])
        if not self._runner.is_dry:
            write(code, add_cluster_sizes(widen_copies(read(code))))
        clang.generate_ptx(code, output)

    def _run_host_compiler(self, action: list[str]) -> None:
        standards = self._request.all("--std") if self._language == "c++" else []
        self._runner.run(
            [
                *self._toolkit.host_compiler,
                *("-D__NVCC__", *VERSION_MACROS),
                *(f"-std={standard}" for standard in standards),
                *self._request.preprocessor_flags(),
                *self._request.host_flags(),
                *self._toolkit.include_flags(),
                *action,
                *("-x", str(self._language), self._path),
            ]
        )

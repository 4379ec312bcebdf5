"""Makes programs, shared libraries and archives from objects."""

import os
import shlex

from .request import INPUT, Request
from .runner import Runner
from .toolkit import Toolkit, find_openmp


def library_flags(toolkit: Toolkit) -> list[str]:
    return [f"-L{toolkit.libraries}"]


def own_folders(request: Request, toolkit: Toolkit) -> list[str]:
    """The toolkit's come last even if they are named, so that the user's own libnccl is taken."""
    ours = [os.path.realpath(toolkit.libraries + end) for end in ("", "/stubs")]
    return [path for path in request.all("--library-path") if os.path.realpath(path) not in ours]


def for_linker(*words: str) -> list[str]:
    """-Wl splits at commas. It is preferred because CMake skips it when it reads this command."""
    if any("," in word for word in words):
        return [part for word in words for part in ("-Xlinker", word)]
    return [",".join(["-Wl", *words])]


def describe(toolkit: Toolkit, runner: Runner) -> None:
    """What build systems read from `nvcc -v`."""
    runner.show(f"_HERE_={toolkit.home}/bin")
    runner.show(f"TOP={toolkit.home}")
    runner.show(f"NVVMIR_LIBRARY_DIR={toolkit.home}/nvvm/libdevice")
    runner.show(f"PATH={os.environ.get('PATH', '')}")
    runner.show("INCLUDES=" + " ".join(f'"-I{folder}"' for folder in toolkit.include_folders))
    runner.show(f"LIBRARIES={shlex.join(library_flags(toolkit))}")


def link(
    request: Request, toolkit: Toolkit, runner: Runner, objects: dict[str, str], output: str
) -> None:
    """`objects` has the object of each input that was a source."""
    flags, inputs = request.host_flags(), []
    for name, value in request.items:
        if name == INPUT:
            inputs.append(objects.get(value, value))
        elif name == "--library":
            inputs.append(f"-l{value}")
        elif name == "--linker-options":
            inputs += for_linker(value)
    if {"-fopenmp", "-lgomp", "-lomp"} & {*flags, *inputs} and (openmp := find_openmp()):
        # It comes first, so that one library runs all of the program's threads.
        flags += for_linker("-rpath", os.path.dirname(openmp))
        inputs = [openmp, *(word for word in inputs if word != "-lomp")]
    runtime = []
    if request.last("--cudart") != "none":
        # libuma wraps some of libc, so it has to be loaded even if the program never calls it.
        libuma = f"{toolkit.uma_libraries}/libuma.so.0"
        runtime = ["-lcudart", *for_linker("--push-state", "--no-as-needed", libuma, "--pop-state")]
    runner.run(
        [
            *toolkit.host_compiler,
            *flags,
            *["-shared"] * request.has("--shared"),
            *(f"-L{folder}" for folder in own_folders(request, toolkit)),
            *library_flags(toolkit),
            *("-Wl,--start-group", *inputs, "-Wl,--end-group"),
            *runtime,
            *("-lstdc++", "-lm", "-lrt", "-lpthread", "-ldl"),
            *rpath_flags(request, toolkit),
            *("-o", output),
        ]
    )


def rpath_flags(request: Request, toolkit: Toolkit) -> list[str]:
    """A program that was linked with its own libnccl must not find the toolkit's at run time."""
    own = [
        os.path.abspath(folder)
        for folder in own_folders(request, toolkit)
        for name in request.all("--library")
        if all(os.path.exists(f"{place}/lib{name}.so") for place in (folder, toolkit.libraries))
    ]
    folders = dict.fromkeys([*own, toolkit.libraries, toolkit.uma_libraries])
    return [flag for folder in folders for flag in for_linker("-rpath", folder)]


def archive(request: Request, runner: Runner, objects: list[str], output: str) -> None:
    if os.path.isfile(output) and not runner.is_dry:
        os.remove(output)
    archiver = request.last("--archiver-binary", "ar")
    runner.run([archiver, "qcs", *request.all("--archive-options"), output, *objects])


def link_device_code(toolkit: Toolkit, runner: Runner, output: str) -> None:
    """Each object registers its own PTX, and the runtime links them, so this object is empty."""
    runner.run([*toolkit.host_compiler, "-c", "-x", "c", os.devnull, "-o", output])

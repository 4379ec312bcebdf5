"""Carries out the phase that the command line asks for."""

import os
import signal
import sys
import tempfile

from . import architecture, depends, link
from .failure import Failure
from .request import INPUT, Request, words_in
from .runner import Runner, write
from .sources import Source, language_of
from .toolkit import BUILD, MAJOR, MINOR, Toolkit

# Build systems search this for nvcc's own words.
BANNER = f"""\
uma-nvcc compiles CUDA for UMA with Clang. It is not NVIDIA's software.
A stand-in for nvcc: NVIDIA (R) Cuda compiler driver
Compatible with Cuda compilation tools, release {MAJOR}.{MINOR}, V{MAJOR}.{MINOR}.{BUILD}
"""
USAGE = """\
Usage: uma-nvcc [OPTION...] FILE...

Compiles CUDA, C and C++ into programs for `uma run`. It takes nvcc's usual options:

  What to make   -c -dc -dlink -lib -shared -ptx -cubin -fatbin -E -M -MM -run -o FILE
  Sources        -x cu -std=c++17 -I -isystem -include -D -U -MD -MMD -MF -MT -MP
  Device code    -arch -gencode -rdc=true -use_fast_math -fmad -ftz -prec-div -prec-sqrt
  Host code      -O -g -ccbin -Xcompiler -Xlinker -L -l -cudart --default-stream per-thread
  This command   --options-file -v --dryrun --keep --version

docs/cuda.md has the details.
"""
SUFFIXES = {"--compile": ".o", "--ptx": ".ptx", "--cubin": ".cubin", "--fatbin": ".fatbin"}
RULE_PHASES = ("--generate-dependencies", "--generate-nonsystem-dependencies")


class Build:
    def __init__(self, request: Request, toolkit: Toolkit, runner: Runner) -> None:
        self._request = request
        self._toolkit = toolkit
        self._runner = runner
        self._inputs = request.all(INPUT)

    def run(self) -> int:
        link.describe(self._toolkit, self._runner)
        phase = self._request.phase()
        architecture.choose(self._request)
        if not self._inputs:
            raise Failure("no input files; see --help")
        for path in self._inputs:
            if not self._runner.is_dry and not os.path.exists(path):
                raise Failure(f"{path} does not exist")
        if phase in SUFFIXES or phase == "--preprocess":
            if len(self._inputs) > 1 and self._request.has("--output-file"):
                raise Failure(f"with {phase} and -o, name only one source")
            for path in self._inputs:
                self._translate(phase, path)
        elif phase in RULE_PHASES:
            self._list_dependencies()
        else:
            return self._combine(phase)
        return 0

    def _source(self, path: str) -> Source:
        return Source(self._request, self._toolkit, self._runner, path)

    def _default_output(self, path: str, suffix: str) -> str:
        name = os.path.splitext(os.path.basename(path))[0] + suffix
        return os.path.join(self._request.last("--output-directory"), name)

    def _output(self, default: str) -> str:
        output = self._request.last("--output-file", default)
        if os.path.realpath(output) in map(os.path.realpath, self._inputs):
            raise Failure(f"{output} is both an input and the output")
        return output

    def _write(self, path: str, text: str) -> None:
        if self._runner.is_dry:
            return
        if path == "-":
            sys.stdout.buffer.write(os.fsencode(text))
        else:
            write(path, text)

    def _translate(self, phase: str, path: str) -> None:
        source = self._source(path)
        if phase == "--preprocess":
            self._write(self._output("-"), source.to_text())
            return
        output = self._output(self._default_output(path, SUFFIXES[phase]))
        if phase == "--compile":
            source.to_object(output)
        elif phase == "--ptx":
            source.to_ptx(output)
        else:
            self._write(output, source.to_image())
        self._write_rules([source], output)

    def _write_rules(self, sources: list[Source], output: str) -> None:
        if depends.is_wanted(self._request):
            file = self._request.last("--dependency-output", os.path.splitext(output)[0] + ".d")
            self._write(file, "".join(source.dependencies.rule(output) for source in sources))

    def _list_dependencies(self) -> None:
        rules = ""
        for path in self._inputs:
            source = self._source(path)
            source.preprocess(os.devnull)
            rules += source.dependencies.rule(self._default_output(path, ".o"))
        self._write(self._request.last("--dependency-output", self._output("-")), rules)

    def _combine(self, phase: str) -> int:
        request, toolkit, runner = self._request, self._toolkit, self._runner
        output = self._output({"--device-link": "a_dlink.o", "--lib": "a.a"}.get(phase, "a.out"))
        if phase == "--device-link":
            link.link_device_code(toolkit, runner, output)
            return 0
        sources = {path: self._source(path) for path in self._inputs if language_of(request, path)}
        objects = {path: runner.scratch(path, ".o") for path in sources}
        for path, source in sources.items():
            source.to_object(objects[path])
        self._write_rules(list(sources.values()), output)
        if phase == "--lib":
            link.archive(
                request, runner, [objects.get(path, path) for path in self._inputs], output
            )
            return 0
        link.link(request, toolkit, runner, objects, output)
        if phase != "--run":
            return 0
        uma = os.path.join(find_commands(toolkit), "uma")
        program = [os.path.abspath(output), *request.all("--run-args")]
        return runner.attempt([uma, "run", "-n", "1", "--", *program]).returncode


def find_commands(toolkit: Toolkit) -> str:
    """The libraries are one folder below the prefix, or two on a system for several CPUs."""
    folders = [f"{toolkit.uma_libraries}/{up}/bin" for up in ("..", "../..")]
    return os.path.normpath(next(filter(os.path.isdir, folders), folders[0]))


def carry_out(home: str, words: list[str]) -> int:
    before, after = (os.environ.get(f"NVCC_{end}_FLAGS", "") for end in ("PREPEND", "APPEND"))
    request = Request([*words_in(before), *words, *words_in(after)])
    answers = {
        "--version": BANNER,
        "--help": USAGE,
        "--list-gpu-arch": "".join(f"compute_{number}\n" for number in architecture.LISTED),
        "--list-gpu-code": "".join(f"sm_{number}\n" for number in architecture.LISTED),
    }
    for name, answer in answers.items():
        if request.has(name):
            print(answer, end="")
            return 0
    with tempfile.TemporaryDirectory(prefix="uma-nvcc-") as folder:
        if request.has("--keep", "--save-temps") and not request.has("--dryrun"):
            folder = request.last("--keep-dir", ".")
            os.makedirs(folder, exist_ok=True)
        return Build(request, Toolkit(home, request), Runner(request, folder)).run()


def main(home: str, words: list[str]) -> int:
    # Leaving by an exception ends the running tool and removes the intermediate files.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return carry_out(home, words)
    except Failure as failure:
        message, status = str(failure), failure.status
    except OSError as error:
        message, status = f"{error.filename or 'output'}: {error.strerror}", 1
    if message:
        print(f"uma-nvcc: {message}", file=sys.stderr)
    return status

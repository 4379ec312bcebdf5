"""Runs Clang over a CUDA source, once for the device and once for the host."""

import hashlib
import os
import re
import subprocess
import sys

from . import architecture
from .failure import Failure
from .repairs import Repairs
from .request import Request, words_in
from .rewrite import rewrite
from .runner import Runner, read, write
from .toolkit import VERSION_MACROS, Toolkit, cccl_advice, find_clang

# With another SDK version, or none, Clang launches kernels through calls that CUDA has dropped.
CUDA_FLAGS = words_in("""
    -nocudainc -nocudalib --cuda-feature=+ptx88 --no-offload-new-driver -Qunused-arguments
    -Xclang -target-sdk-version=12.5 -fuse-cuid=none -Xclang -fcuda-allow-variadic-functions
""")
# nvcc and GCC accept these, at most with a warning.
LENIENCE = words_in("""
    -Wno-unknown-warning-option -Wno-unknown-cuda-version -Wno-unknown-pragmas -Wno-pass-failed
    -Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal -Wno-invalid-constexpr
    -Wno-missing-template-arg-list-after-template-kw -Wno-vla-cxx-extension -Wno-cuda-compat
    -Wno-ignored-optimization-argument -Wno-nvcc-compat
""")
# Clang withholds these inside macros, which preprocessed text no longer shows.
MACRO_WARNINGS = words_in("""
    -Wno-parentheses-equality -Wno-self-assign -Wno-tautological-compare -Wno-unused-value
    -Wno-constant-logical-operand -Wno-string-plus-int -Wno-gnu-line-marker
""")
# Of the host's flags, these change what the source means, so both passes must have them.
SHARED_FLAG = re.compile(
    r"-[DUI]|-std=|-pthread|-m(arch|avx|sse|fma|f16c|bmi)|-f(no-)?((un)?signed-char|exceptions|rtti"
    r"|wrapv|strict-aliasing|template-|constexpr-|permissive|short-|char8|diagnostics-color)"
)
SHARED_PAIRS = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include")
# The object must hold machine code, for its symbols to be renamed. Clang lacks the others.
DROPPED_FLAG = re.compile(r"-flto|-f(no-)?(fat-lto-objects|gnu-unique)|-static-lib.*san")
# Flags that break other sources, and the messages that call for them.
REMEDIES = {
    # nvcc lets device code name a host's template where it is not evaluated, as in decltype.
    "-foffload-implicit-host-device-templates": r"substitution failure.*no matching function",
    # The CCCL that came with CUDA 12 took older standards.
    "-std=gnu++17": r"requires at least C\+\+ ?17",
}
CCCL_HEADER = re.compile(rb"'(cuda|cub|thrust|nv)/[^']*' file not found")


def shared_flags(host_flags: list[str]) -> list[str]:
    flags = []
    for before, flag in zip(["", *host_flags], host_flags, strict=False):
        if before in SHARED_PAIRS or flag in SHARED_PAIRS or SHARED_FLAG.match(flag):
            flags.append(flag)
        elif flag == "-fopenmp":
            flags.append("-D_OPENMP=202011")
    return flags


def without_preprocessing(command: list[str]) -> list[str]:
    """Clang has no device pass for preprocessed input, so it is preprocessed again."""
    pairs = ("-D", "-U", "-include", "-MF", "-MT")
    kept = [
        word
        for before, word in zip(["", *command], command, strict=False)
        if before not in pairs
        and word not in pairs
        and not word.startswith(("-D", "-U", "-MD", "-MMD"))
    ]
    return [*kept, "-undef", *MACRO_WARNINGS]


def arithmetic_flags(request: Request) -> list[str]:
    is_fast = request.has("--use_fast_math")

    def is_on(name: str, default: bool) -> bool:
        return request.last(name, str(default).lower()) == "true"

    flags = ["-ffp-contract=" + ("fast" if is_on("--fmad", True) else "off")]
    if is_fast:
        flags.append("-fgpu-approx-transcendentals")
    if is_on("--ftz", is_fast):
        flags += ["-fgpu-flush-denormals-to-zero", "-D__CUDA_FTZ=1"]
    if not is_on("--prec-div", not is_fast):
        flags += ["-mllvm", "-nvptx-prec-divf32=1"]
    if not is_on("--prec-sqrt", not is_fast):
        flags += ["-mllvm", "-nvptx-prec-sqrtf32=0"]
    return flags


class Clang:
    """The two passes over one source."""

    def __init__(self, request: Request, toolkit: Toolkit, runner: Runner, source: str) -> None:
        self._request = request
        self._toolkit = toolkit
        self._runner = runner
        self._source = source
        self._architecture = architecture.choose(request)
        self._remedies: set[str] = set()
        self._repairs = Repairs()
        self._common = self._common_command()
        # CMake reads the default architecture from this line.
        runner.show(f"uma-nvcc -arch compute_{self._architecture.number} {source}")

    def device_command(self) -> list[str]:
        # The host's pass sees device code too, and gives the warnings.
        return [
            *self._common,
            *("--cuda-device-only", "-O3", "-gline-directives-only", "-w"),
            *self._architecture.device_macros(),
            *arithmetic_flags(self._request),
            *shared_flags(self._request.host_flags()),
        ]

    def host_command(self, image: str) -> list[str]:
        is_strict = "all-warnings" in ",".join(self._request.all("--Werror"))
        return [
            *self._common,
            *("--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", image),
            *["-Werror"] * is_strict,
            *(flag for flag in self._request.host_flags() if not DROPPED_FLAG.match(flag)),
        ]

    def generate_ptx(self, code: str, output: str) -> None:
        """From a file of optimized LLVM IR."""
        flags = [flag for flag in arithmetic_flags(self._request) if not flag.startswith("-fgpu-")]
        self._runner.run(
            [
                *(find_clang(), "-cc1", "-triple", "nvptx64-nvidia-cuda", "-O3", "-w"),
                *("-target-cpu", self._architecture.clang_name(), "-target-feature", "+ptx88"),
                *("-disable-llvm-passes", "-disable-llvm-verifier", "-fno-dwarf-directory-asm"),
                *(*flags, "-S", "-o", output, "-x", "ir", code),
            ]
        )

    def preprocess(self, flags: list[str]) -> None:
        self._preprocess([*self.device_command(), *flags])

    def translate(self, command: list[str], action: list[str]) -> None:
        """Most sources compile as they are, which is quickest and gives the best messages."""
        if not self._repairs:
            done = self._attempt([*command, *action, "-Wfatal-errors"], self._source)
            if done.returncode == 0:
                self._report(done)
                return
        file = self._runner.scratch(self._source, ".ii")
        self._preprocess([*command, "-dD", "-w", "-o", file])
        text, is_rewritten = rewrite(read(file))
        while True:
            if is_rewritten or self._repairs:
                write(file, self._repairs.apply(text))
                done = self._attempt([*without_preprocessing(command), *action], file)
            else:
                done = self._attempt([*command, *action], self._source)
            if done.returncode == 0 or not self._learn_from(done.stderr):
                break
        self._report(done)

    def _preprocess(self, command: list[str]) -> None:
        done = self._attempt([*command, "-E"], self._source)
        if done.returncode and self._learn_from(done.stderr):
            done = self._attempt([*command, "-E"], self._source)
        self._report(done)

    def _learn_from(self, messages: bytes) -> bool:
        """Whether Clang refused something that nvcc accepts, and another attempt can do better."""
        text = re.sub(r"\x1b\[[\d;]*m", "", os.fsdecode(messages))
        known = len(self._repairs) + len(self._remedies)
        self._repairs.learn_from(text)
        self._remedies |= {flag for flag, sign in REMEDIES.items() if re.search(sign, text)}
        return len(self._repairs) + len(self._remedies) > known

    def _attempt(self, command: list[str], source: str) -> subprocess.CompletedProcess[bytes]:
        command = [*command, *LENIENCE, *sorted(self._remedies), "-x", "cuda", source]
        return self._runner.attempt(command, stderr=subprocess.PIPE)

    @staticmethod
    def _report(done: subprocess.CompletedProcess[bytes]) -> None:
        sys.stderr.buffer.write(done.stderr)
        sys.stderr.flush()
        if done.returncode:
            raise Failure(cccl_advice() if CCCL_HEADER.search(done.stderr) else "", done.returncode)

    def _common_command(self) -> list[str]:
        request = self._request
        # It tells the static variables of this compilation from those of any other.
        identity = repr([os.path.abspath(self._source), request.items])
        standard = request.last("--std", "c++17").replace("c++03", "c++11")
        macros = {
            "__CUDACC_RDC__": request.is_relocatable(),
            "__CUDACC_EXTENDED_LAMBDA__": request.has("--extended-lambda"),
            "__CUDACC_RELAXED_CONSTEXPR__": request.has("--expt-relaxed-constexpr"),
            "__CUDACC_DEBUG__": request.has("--device-debug"),
        }
        return [
            find_clang(),
            *CUDA_FLAGS,
            # No toolkit is there, and Clang must not look for another.
            f"--cuda-path={self._toolkit.home}/nvvm",
            f"--cuda-gpu-arch={self._architecture.clang_name()}",
            *("-Xclang", "-cuid=" + hashlib.sha256(identity.encode()).hexdigest()[:16]),
            "-std=" + standard.replace("c++", "gnu++"),
            *["-fgpu-rdc"] * request.is_relocatable(),
            *["-fcolor-diagnostics"] * sys.stderr.isatty(),
            *VERSION_MACROS,
            f"-D__CUDA_ARCH_LIST__={self._architecture.number}0",
            *(f"-D{name}" for name, is_defined in macros.items() if is_defined),
            *("-include", "uma_cuda/prelude.h"),
            *request.preprocessor_flags(),
            *self._wrapper_flags(),
            *self._toolkit.include_flags(),
        ]

    def _wrapper_flags(self) -> list[str]:
        """With -ccbin mpicxx, CUDA sources expect MPI's headers."""
        compiler = self._toolkit.host_compiler
        if not os.path.basename(compiler[0]).startswith("mpi"):
            return []
        words = words_in(self._runner.output_of([*compiler, "-show"]))
        return [word for word in words if word.startswith(("-I", "-D"))]

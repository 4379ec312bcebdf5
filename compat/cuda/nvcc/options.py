"""The options that uma-nvcc knows, by nvcc's short and long names."""

# In each entry the last name is the one that the rest of the program uses.
PHASES = """
    -c,--compile -dc,--device-c -dw,--device-w -dlink,--device-link -ptx,--ptx -cubin,--cubin
    -fatbin,--fatbin -E,--preprocess -M,--generate-dependencies
    -MM,--generate-nonsystem-dependencies -lib,--lib -link,--link -run,--run
"""
SWITCHES = """
    -MD,--generate-dependencies-with-compile -MMD,--generate-nonsystem-dependencies-with-compile
    -MP,--generate-dependency-targets -shared,--shared -g,--debug -pg,--profile
    -use_fast_math,--use_fast_math -w,--disable-warnings -v,--verbose -dryrun,--dryrun
    -V,--version -h,--help -keep,--keep -save-temps,--save-temps -arch-ls,--list-gpu-arch
    -code-ls,--list-gpu-code -noeh,--no-exceptions -G,--device-debug
    -expt-extended-lambda,--expt-extended-lambda,-extended-lambda,--extended-lambda
    -expt-relaxed-constexpr,--expt-relaxed-constexpr
    -forward-unknown-to-host-compiler,--forward-unknown-to-host-compiler
    -forward-unknown-to-host-linker,--forward-unknown-to-host-linker
    -forward-unknown-opts,--forward-unknown-opts
"""
SETTINGS = """
    -o,--output-file -odir,--output-directory -x,--x -std,--std -O,--optimize -m,--machine
    -ccbin,--compiler-bindir -arbin,--archiver-binary -MF,--dependency-output
    -MT,--dependency-target-name -rdc,--relocatable-device-code -fmad,--fmad -ftz,--ftz
    -prec-div,--prec-div -prec-sqrt,--prec-sqrt -default-stream,--default-stream -cudart,--cudart
    -keep-dir,--keep-dir -ftemplate-depth,--ftemplate-depth -Werror,--Werror
    -ftemplate-backtrace-limit,--ftemplate-backtrace-limit
    -arch,--gpu-architecture -gencode,--generate-code
"""
# Their values are lists with commas.
LISTS = """
    -I,--include-path -isystem,--system-include -include,--pre-include -D,--define-macro
    -U,--undefine-macro -L,--library-path -l,--library -Xcompiler,--compiler-options
    -Xlinker,--linker-options -Xarchive,--archive-options -optf,--options-file
    -run-args,--run-args
"""
# These tune tools that are not run here, or ask for what is always done.
IDLE_SWITCHES = """
    -lineinfo,--generate-line-info -res-usage,--resource-usage -src-in-ptx,--source-in-ptx
    -Wno-deprecated-gpu-targets,--Wno-deprecated-gpu-targets -dlto,--dlink-time-opt -lto,--lto
    -Wno-deprecated-declarations,--Wno-deprecated-declarations -Wreorder,--Wreorder
    -Wdefault-stream-launch,--Wdefault-stream-launch -restrict,--restrict
    -Wext-lambda-captures-this,--Wext-lambda-captures-this -no-compress,--no-compress
    -Wmissing-launch-bounds,--Wmissing-launch-bounds -nodlink,--no-device-link
    -extra-device-vectorization,--extra-device-vectorization -m64,--m64
    -allow-unsupported-compiler,--allow-unsupported-compiler -err-no,--display-error-number
    -no-err-no,--no-display-error-number -ewp,--extensible-whole-program
    -objtemp,--objdir-as-tempdir -noprof,--dont-use-profile
    -keep-device-functions,--keep-device-functions
"""
IDLE_SETTINGS = """
    -Xptxas,--ptxas-options -Xnvlink,--nvlink-options -Xfatbin,--fatbin-options -Xcudafe -Xcicc
    -maxrregcount,--maxrregcount -t,--threads -split-compile,--split-compile -code,--gpu-code
    -diag-suppress,--diag-suppress -diag-warn,--diag-warn -diag-error,--diag-error -dopt,--dopt
    -compress-mode,--compress-mode -cudadevrt,--cudadevrt -ldir,--libdevice-directory
    -static-global-template-stub,--static-global-template-stub -Ofc,--Ofast-compile
    -device-entity-has-hidden-visibility,--device-entity-has-hidden-visibility
    -brief-diag,--brief-diagnostics -frandom-seed,--frandom-seed -target-dir,--target-directory
"""

BOOLEAN = ("true", "false")
CHOICES = {
    "--x": ("c", "c++", "cu"),
    "--std": ("c++03", "c++11", "c++14", "c++17", "c++20"),
    "--machine": ("64",),
    "--relocatable-device-code": BOOLEAN,
    "--fmad": BOOLEAN,
    "--ftz": BOOLEAN,
    "--prec-div": BOOLEAN,
    "--prec-sqrt": BOOLEAN,
    "--default-stream": ("legacy", "null", "per-thread"),
    "--cudart": ("none", "shared", "static"),
}
WARNING_KINDS = (
    "all-warnings",
    "cross-execution-space-call",
    "reorder",
    "default-stream-launch",
    "missing-launch-bounds",
    "ext-lambda-captures-this",
    "deprecated-declarations",
)


def names_in(*tables: str) -> dict[str, str]:
    """Each spelling, and the name that it stands for."""
    entries = [entry.split(",") for table in tables for entry in table.split()]
    return {name: names[-1] for names in entries for name in names}


WITHOUT_VALUE = names_in(PHASES, SWITCHES, IDLE_SWITCHES)
WITH_VALUE = names_in(SETTINGS, LISTS, IDLE_SETTINGS)

"""What gcc's and clang's options mean to a wrapper. Supporting another one means adding a word.

A name that ends in ``*`` is a prefix. A name that ends in ``:`` takes an operand, as the next
word or joined to it; with ``::`` the operand is always the next word. An exact name beats a
prefix, and a longer prefix beats a shorter one.
"""

from __future__ import annotations

from smartcc.toolchain import paths, reasons

COMPILE_ONLY = "compile_only"
OUTPUT = "output"
LANGUAGE = "language"
LEVEL = "level"
SOURCE = "source"
INPUT = "input"  # an object, archive or other file that smartcc does not compile
PREPROCESSOR = "preprocessor"
DEPENDENCY = "dependency"
WARNING = "warning"
LINKER = "linker"
SIDE_FILE = "side_file"
CODE = "code"  # known to survive clang's split around opt, when given to both halves
OTHER = "other"  # harmless, but not known to survive the split

_ROLES = {
    COMPILE_ONLY: "-c --compile",
    OUTPUT: "-o: --output:: --output=*",
    LANGUAGE: "-x: --language:: --language=*",
    LEVEL: "-O*",
    PREPROCESSOR: """
        -I: -D: -U: -A: -F: -include: -imacros: -isystem: -iquote: -idirafter: -iprefix:
        -iwithprefix: -iwithprefixbefore: -iwithsysroot: -imultilib: -imultiarch: -iframework:
        -iframeworkwithsysroot: -isystem-after: -cxx-isystem: -stdlib++-isystem: -ivfsoverlay:
        -vfsoverlay: -nostdinc -nostdinc++ -nostdlibinc -nobuiltininc -undef -trigraphs -std=*
        --std=* --std:: -ansi -Wp,-D* -Wp,-U* -Wp,-I* -fmacro-prefix-map=* -finput-charset=*
        --include:: --include=* --imacros:: --imacros=* --define-macro:: --define-macro=*
        --undefine-macro:: --undefine-macro=* --include-directory:: --include-directory=*
        --include-directory-after:: --include-directory-after=* --include-prefix::
        --include-prefix=* --include-with-prefix:: --include-with-prefix=*
        --include-with-prefix-after:: --include-with-prefix-after=* --assert:: --assert=*
        --include-with-prefix-before:: --include-with-prefix-before=*
        --system-header-prefix:: --system-header-prefix=* --no-system-header-prefix=*
    """,
    DEPENDENCY: """
        -MD -MMD -MP -MF: -MT: -MQ: -Wp,-MD,* -Wp,-MMD,* --write-dependencies
        --write-user-dependencies -fdeps-*
    """,
    WARNING: """
        -W* -w -pedantic -pedantic-errors --pedantic --pedantic-errors -fdiagnostics-*
        -fno-diagnostics-* -fcolor-diagnostics -fno-color-diagnostics -fansi-escape-codes
        -fmessage-length=* -ferror-limit=* -fmax-errors=* -ftemplate-backtrace-limit=*
        -fno-caret-diagnostics -fno-show-column -Qunused-arguments --all-warnings --extra-warnings
    """,
    LINKER: """
        -l: -L: -Wl,* -Xlinker:: -T: -u:: -z: -e:: -shared -static -static-* -shared-lib* -pie
        -no-pie -nopie -rdynamic -s -r -nostdlib -nostdlib++ -nostartfiles -nodefaultlibs -nolibc
        -symbolic -fuse-ld=* --ld-path=* -rpath:: -framework:: -weak_framework:: -bundle
        -bundle_loader:: -dynamiclib -install_name:: -undefined:: -compatibility_version::
        -current_version:: -exported_symbols_list:: -rtlib=* --rtlib=* -unwindlib=* --unwindlib=*
        --shared --static --for-linker:: --for-linker=* --library-directory::
        --library-directory=* --entry:: --entry=* -Tbss:: -Tdata:: -Ttext::
    """,
    SIDE_FILE: """
        -gsplit-dwarf* -save-temps* --save-temps* -fstack-usage -fcallgraph-info* -fdump-* -da
        -fopt-info* -fsave-optimization-record* -foptimization-record-* -ftime-trace* -aux-info::
        -aux-info=* -MJ: -serialize-diagnostics:: --serialize-diagnostics:: -dumpbase::
        -dumpbase-ext:: -dumpdir:: --dumpbase:: --dumpbase-ext:: --dumpdir:: -save-stats*
        -fproc-stat-report* -gen-cdb-fragment-path:: -fdiagnostics-format=sarif-file
        -fdiagnostics-format=json-file -fdiagnostics-add-output=* -fdiagnostics-set-output=*
        -Wa,-a* -Wa,--MD*
    """,
    CODE: """
        -g -g0 -g1 -g2 -ggdb -gdwarf-4 -gdwarf-5 -gline-tables-only -pipe -pthread -fPIC -fpic
        -fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie -ffunction-sections -fdata-sections
        -fstack-protector* -fno-stack-protector -fstack-clash-protection -fcf-protection*
        -fvisibility* -fomit-frame-pointer -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
        -fexceptions -fno-exceptions -frtti -fno-rtti -fstrict-aliasing -fno-strict-aliasing
        -fwrapv -fno-strict-overflow -fcommon -fno-common -fsigned-char -funsigned-char
        -fasynchronous-unwind-tables -fno-asynchronous-unwind-tables -funwind-tables -fno-plt
        -ffile-prefix-map=* -fdebug-prefix-map=* -fno-math-errno -ffp-contract=off
        -fno-semantic-interposition -fno-delete-null-pointer-checks -m64 -march=* -mtune=*
        -msse* -mssse3 -mavx* -mbmi* -mpopcnt -mfma -maes -mpclmul -stdlib=* --sysroot=*
        --sysroot:: -isysroot:
    """,
    OTHER: """
        -Wa,* -Xassembler:: -Xclang:: -Xclangas:: -mllvm:: -mllvm=* --param:: --param=* -B: -G:
        --target=* -arch:: -include-pch:: -resource-dir:: -specs:: -specs=* --specs:: --specs=*
        --gcc-toolchain=* --gcc-install-dir=* -gcc-toolchain:: -ccc-gcc-name:: -ccc-install-dir::
        -meabi:: -mthread-model:: -Xanalyzer:: -fdebug-compilation-dir:: --no-sysroot-suffix
        --start-no-unused-arguments --end-no-unused-arguments --no-default-config
        -target:: -fprofile-update=* -fsanitize=safe-stack -fsanitize=shadow-call-stack
        -fmodules-ts -fmodule-mapper=*
    """,
    reasons.QUERY: """
        -v --verbose -### --version --help* -help --target-help -dumpmachine -dumpversion
        -dumpfullversion -dumpspecs -print-* --print-* -Wl,--version -Wl,-v -Wl,-V -Wl,--help
        -Wa,--version -ccc-print-* --completion=* --autocomplete=* -Q -time* -ftime-report*
        -fmem-report* -mcpu=help -mtune=help -march=help
    """,
    reasons.NO_OBJECT: """
        -E -S -M -MM -MG -fsyntax-only --preprocess --assemble --dependencies --user-dependencies
        --analyze -emit-ast -emit-llvm --precompile -fdriver-only -extract-api
    """,
    reasons.INSTRUMENTED: """
        -fsanitize=* -fsanitize-coverage=* --coverage -coverage -ftest-coverage -fprofile-*
        -fcs-profile-* -fauto-profile* -fbranch-probabilities -fcoverage-* -fcondition-coverage
        -fmemory-profile* -finstrument-function* -fxray-instrument -p -pg
    """,
    reasons.FREESTANDING: "-ffreestanding -fno-hosted -mkernel -mcmodel=kernel -D__KERNEL__",
    reasons.MODULES: """
        -fmodules* -fmodule-* -fcxx-modules -fprebuilt-module-path=* -fimplicit-module*
    """,
    reasons.UNSUPPORTED_COMMAND: """
        --* -wrapper:: -Xpreprocessor:: -Wp,* -Xarch_* -Xcuda-* -Xopenmp-* -Xoffload-*
        -working-directory: -fplugin* -fpass-plugin=* -fcompare-debug* -fthinlto-index=*
        -fanalyzer -dependency-file:: -dependency-dot:: -module-dependency-dir:: -objc* -b::
        -arcmt-migrate-report-output:: -ccc-arcmt-migrate:: -ccc-objcmt-migrate:: -dsym-dir:
        -darwin-target-variant:: -darwin-target-variant-triple:: -hlsl-entry:: -mmlir::
        -fexperimental-openacc-macro-override:: -iapinotes-modules: -Hd: -Hf: -J: -Xf: -gnatO::
        -fintrinsic-modules-path:: -copyext:: -dialect:: -fdefaultbyte:: -preprocess::
    """,
}

_NO_OPERAND, _OPERAND = False, True
_EXACT: dict[str, tuple[str, bool]] = {}
_PREFIXES: dict[str, str] = {}
for _role, _names in _ROLES.items():
    for _spelling in _names.split():
        _name = _spelling.rstrip("*:")
        if _spelling[-1] != "*":
            _EXACT[_name] = (_role, _OPERAND if _spelling[-1] == ":" else _NO_OPERAND)
        if _spelling[len(_name) :] in ("*", ":"):
            _PREFIXES[_name] = _role
_LONGEST_PREFIX = max(map(len, _PREFIXES))

SOURCE_LANGUAGES = ("c", "c++", "cpp-output", "c++-cpp-output")
SOURCE_SUFFIXES = (".c", ".i", ".ii", ".cc", ".cp", ".cxx", ".cpp", ".CPP", ".c++", ".C")
# Inputs that the compiler translates itself; any other file goes to the linker.
FOREIGN_SUFFIXES = (
    *(".s", ".S", ".sx", ".m", ".mm", ".M", ".cu", ".hip", ".cl", ".ll", ".bc", ".f", ".f90"),
    *(".h", ".hh", ".H", ".hp", ".hxx", ".hpp", ".HPP", ".h++", ".tcc", ".cppm", ".ccm", ".pcm"),
)
# Parts of a path that mark a configure-time test.
PROBE_MARKS = (
    "/conftest.",
    "/CMakeFiles/CMakeScratch/",
    "/CMakeFiles/CMakeTmp/",
    "/CompilerIdC/",
    "/CompilerIdCXX/",
    "/meson-private/",
)
NO_BUILTINS = ("-fno-builtin", "-ffreestanding", "-fno-hosted")
SPLITS_DEBUG_INFORMATION = "-gsplit-dwarf"
# These side files do not rule out a recipe. A recipe's compile splits its own debug information.
# The others describe the command or the source, so stock's files are right for any code.
SEPARABLE_SIDE_FILES = (
    SPLITS_DEBUG_INFORMATION,
    *("-MJ", "-gen-cdb-fragment-path", "-aux-info", "-ftime-trace"),
    *("-serialize-diagnostics", "--serialize-diagnostics", "-fdiagnostics-", "-fproc-stat-report"),
)
SEARCH_PATHS = ("-I", "-isystem", "-iquote", "-idirafter")
FORCED_HEADERS = ("-include", "-imacros", "--include", "--imacros")
NOT_FILES = (*SEARCH_PATHS, "-D", "-U", "-L", "-l", "-MT", "-MQ")  # common, so worth passing over
_TARGET = (
    *("-m", "--target=", "-target", "-arch", "-EB", "-EL", "--sysroot", "-isysroot", "-B"),
    *("-specs", "--specs", "--gcc-", "-gcc-toolchain", "-ccc-", "--no-default-config"),
    *("-fintegrated-as", "-fno-integrated-as", "-integrated-as", "-no-integrated-as"),
)
_WIDENING_NOTHING = (
    *("-mno-", "-mtune=", "-mllvm", "-m32", "-m64", "-mx32", "-mabi=", "-mcmodel=", "-momit-leaf"),
    *("-mfpmath=", "-mprefer-", "-mbranch", "-mtls-", "-mstack", "-mindirect-", "-mfunction-"),
)
_DESCRIBING = (
    *("-g", "-pipe", "-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map="),
    *("-fdebug-compilation-dir=", "-frecord-gcc-switches"),
)
DEPFILE_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
# COMPILE_VARIABLES change what a compile reads. Running a recorded command again needs all of
# REPLAY_VARIABLES.
COMPILE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "SDKROOT")
REPLAY_VARIABLES = (
    *COMPILE_VARIABLES,
    *("PATH", "COMPILER_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "SOURCE_DATE_EPOCH"),
    "MACOSX_DEPLOYMENT_TARGET",
)


def replay_variables(environment: dict[str, str], folder: str) -> dict[str, str]:
    kept = {name: environment[name] for name in REPLAY_VARIABLES if name in environment}
    entered = paths.as_entered(folder, environment)
    return kept | ({"PWD": entered} if entered != folder else {})


def is_about_target(name: str) -> bool:
    return name.startswith(_TARGET) and not name.startswith(("-mllvm", "-meabi", "-mthread-model"))


def may_widen_instruction_set(word: str) -> bool:
    return word.startswith("-m") and not word.startswith(_WIDENING_NOTHING)


def leaves_code_alone(word: str) -> bool:
    """Whether an option changes only how the code is described, or how it is handed on."""
    return word.startswith(_DESCRIBING) and not word.startswith("-gcc-")


def look_up(word: str) -> tuple[str, str, bool]:
    """Return an option's name, its role, and whether the next word is its operand."""
    if word in _EXACT:
        return (word, *_EXACT[word])
    for length in range(min(len(word), _LONGEST_PREFIX), 1, -1):
        if word[:length] in _PREFIXES:
            return word[:length], _PREFIXES[word[:length]], _NO_OPERAND
    return word, OTHER, _NO_OPERAND

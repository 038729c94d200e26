"""Why a call runs the user's own command. Logs, counters and the manual share these names."""

QUERY = "query"
NO_OBJECT = "no_object"
LINK = "link"
NOT_OPTIMIZED = "not_optimized"
STDIN = "stdin"
OTHER_LANGUAGE = "other_language"
PROBE = "probe"
RESPONSE_FILE = "response_file"
UNSUPPORTED_COMMAND = "unsupported_command"
INSTRUMENTED = "instrumented"
FREESTANDING = "freestanding"
MODULES = "modules"
SIDE_FILES = "side_files"
OFF = "off"
NOT_LOCKED = "not_locked"
LOCKED_STOCK = "locked_stock"
STRICT = "strict"
OTHER_COMPILER = "other_compiler"
OTHER_PROCESSOR = "other_processor"
BAD_LOCK = "bad_lock"
EXCLUDED = "excluded"
BAD_SETTINGS = "bad_settings"
NESTED = "nested"
UNKNOWN_COMPILER = "unknown_compiler"
TOO_LARGE = "too_large"
COMPILE_ERROR = "compile_error"
FLOAT_SENSITIVE = "float_sensitive"
DEFINES_LIBC = "defines_libc"
NO_GAIN_EXPECTED = "no_gain_expected"
SLOW_COMPILE = "slow_compile"
NEW_CALL = "new_call"
LOST_DEFINITION = "lost_definition"
FRAME_LIMIT = "frame_limit"
PINNED = "pinned"
OWN_LTO = "own_lto"
LINKER_LACKS_LTO = "linker_lacks_lto"
PARTIAL_LINK = "partial_link"
LINKER_SCRIPT = "linker_script"
LINKER_OPTION = "linker_option"
NO_LTO_OBJECTS = "no_twins"
LTO_DUE = "lto_due"
LTO_FAILED = "lto_failed"
LTO_DIFFERS = "lto_differs"
NO_ALLOCATOR = "no_allocator"
OWN_ALLOCATOR = "own_allocator"
NO_DIRECT_CALLS = "no_direct_calls"
NO_FAST_PATHS = "no_fast_paths"
FALLBACK = "fallback"

MEANINGS = {
    QUERY: "the command asks the compiler about itself",
    NO_OBJECT: "the command writes no object file or program",
    LINK: "the command only links",
    NOT_OPTIMIZED: "the command asks for a debug or size build, not -O1, -O2 or -O3",
    STDIN: "an input is a pipe or a device, which can be read only once",
    OTHER_LANGUAGE: "the input is not a C or C++ source file",
    PROBE: "this is a build system's test of the compiler",
    RESPONSE_FILE: "a response file is unreadable or ambiguous, or nests too deeply",
    UNSUPPORTED_COMMAND: "smartcc does not understand every argument",
    INSTRUMENTED: "the command uses sanitizers, coverage or a profile of its own",
    FREESTANDING: "freestanding code may depend on exactly what the compiler emits",
    MODULES: "the command reads or writes modules",
    SIDE_FILES: "the command's side files would differ under a recipe",
    OFF: "the mode is off",
    NOT_LOCKED: "the mode is frozen or strict, and no lock file holds this unit",
    LOCKED_STOCK: "the lock file keeps this unit stock",
    STRICT: "the mode is strict, and the call could not get what a lock file holds",
    OTHER_COMPILER: "the result is for another compiler version, or needs a missing tool",
    OTHER_PROCESSOR: "the lock file's recipe needs instructions that this processor lacks",
    BAD_LOCK: "the lock file cannot be used, or its profile is missing",
    EXCLUDED: "the project's smartcc.toml leaves this file stock",
    BAD_SETTINGS: "a setting is wrong",
    NESTED: "smartcc already handles this command further up the chain of wrappers",
    UNKNOWN_COMPILER: "the real compiler is neither gcc nor clang",
    TOO_LARGE: "the source file is past the size limit for analysis",
    COMPILE_ERROR: "the source does not compile",
    FLOAT_SENSITIVE: "under these options, optimisation can change floating-point results",
    DEFINES_LIBC: "the unit defines a function that the optimiser itself may call, such as memset",
    NO_GAIN_EXPECTED: "no vetted recipe is expected to pay for its risk",
    SLOW_COMPILE: "the predicted recipe took far longer to compile than stock",
    NEW_CALL: "with its recipe, the code called a function that stock's does not",
    LOST_DEFINITION: "with its recipe, the object lacked a definition that stock's has",
    FRAME_LIMIT: "with its recipe, a function had a larger stack frame than the options allow",
    PINNED: "tuning found that this unit is best left as it is, or takes no time",
    OWN_LTO: "the command has its own -flto, or the link has -fno-lto",
    LINKER_LACKS_LTO: "the link's linker cannot read this compiler's LTO objects",
    PARTIAL_LINK: "the link makes an object file, which must stay ordinary",
    LINKER_SCRIPT: "a linker script may name files, sections and symbols that LTO changes",
    LINKER_OPTION: "a linker option, such as --defsym, may mean something else under LTO",
    NO_LTO_OBJECTS: "no input of the link has an LTO object that can stand in for it",
    LTO_DUE: "the link followed an edit, and `lto_after_edit` lets LTO wait for `smartcc apply`",
    LTO_FAILED: "the link failed with LTO objects, so the ordinary one was kept",
    LTO_DIFFERS: "with LTO the link had other dynamic symbols, constructors or library calls",
    NO_ALLOCATOR: "the link's allocator is missing or unusable here, so it keeps the C library's",
    OWN_ALLOCATOR: "the program or one of its libraries depends on the C library's allocator",
    NO_DIRECT_CALLS: "the library's linker or options cannot bind its calls safely",
    NO_FAST_PATHS: "the link has no use for the C library's fast paths, or cannot have them",
    FALLBACK: "something failed on smartcc's side",
}

"""Commands of every kind, by the origin or the reason that smartcc gives each in its log."""

# A command that starts with ++ is for the C++ compiler; those before && only prepare.
COMMANDS = {
    "own_lto": """
        -O2 -c w.c -flto
        -O2 m.c a.c -flto -o prog
    """,
    "predicted": """
        -O2 -c w.c
        -O1 -c w.c
        -O -c w.c -o inc/other.o
        -O0 -O3 -c w.c -oglued.o
        -O2 --compile w.c --output=long.o
        -O2 w.c
        -O2 w.c -o prog -lm
        -O2 m.c a.c -o prog
        -O2 -c m.c a.c
        -O2 -c flat.c w.c
        -O2 flat.c w.c s.s -o prog -Wl,--gc-sections -L. -lm
        -O2 -c a.c && -O2 m.c a.o -o prog
        -O2 -x c w.txt -x none flat.c -o prog
        -O2 -x c -c w.txt
        -O2 -xc++ -c w.c
        -O2 -c w.i
        -O2 -c 'sub dir/sp ace$#é.c' -MMD -o 'sub dir/o b$#.o'
        @r.rsp
        -O2 -c w.c -include inc/extra.h
        -O2 -c w.c -imacros inc/extra.h -I inc -isystem inc -iquote inc -idirafter inc
        -O2 -c w.c -D SCALE=7 -U NDEBUG -D TEXT=-O0
        -O2 -c w.c -MMD -MP
        -O2 -c w.c -MD -o inc/w.x.o
        -O2 -c w.c -MD -MF deps.d -MT -c
        -O2 -c w.c -MMD -MQ '$(out)' -MT second.c
        -O2 -c w.c -Wp,-MMD,kernel.d -o k.o
        -O2 -c m.c a.c -MMD
        -O2 w.c -MMD -o prog
        -O2 m.c a.c flat.c -MD -MF all.d -o prog
        -O2 -c w.c -g -gsplit-dwarf
        -O2 -c w.c -g -gsplit-dwarf -o inc/w.c.o -MD
        -O2 -g -c w.c -o link.o
        -O2 -c w.c -save-temps
        -O2 -c w.c -fstack-usage -o inc/su.o
        -O2 -c w.c -Wall -Wextra -Werror -I. -MMD -pedantic -std=c99
        -O2 -c unused.c -Wall
        -O2 -c unused.c -Wall -fdiagnostics-color=always
        -O2 unused.c flat.c -Wall -o prog
        -O2 -c warns_at_o3.c -Wall
        -O2 -c warns_at_o3.c -Wall -Werror
        -O2 -c warns_late.c -Wall
        -O2 -c w.c -lm
        -O2 -c w.c -fPIC -ffunction-sections -fdata-sections -g3
        -g -O2 -c w.c -fstack-protector-strong -Wformat -Werror=format-security -D_FORTIFY_SOURCE=2
        -O2 -c w.c -fno-unroll-loops -fno-inline -fwrapv
        -O2 -shared -fPIC a.c -o liba.so -Wl,-soname,liba.so.1
        -O2 w.c -static -o prog
        -O2 w.c flat.c -o prog -Xlinker -Map -Xlinker prog.map
        -O2 -c w.c -pipe -pthread -Wa,--noexecstack
        -O2 -c w.c -Xassembler --noexecstack --param ssp-buffer-size=4
        -O2 -c w.c -march=native
        -O2 -c floats.c
        -O2 -c w.c -o old.o
        -O2 -x c-header scale.h -o scale.h.gch && -O2 -c w.c -Winvalid-pch
        ++ -O2 -c x.cpp -std=c++17 -Wall
        ++ -O3 x.cpp -o prog
        ++ -O2 -c w.c
        ++ -O2 -g -c x.cpp -fvisibility=hidden -fvisibility-inlines-hidden -MD -MT x.o -MF x.o.d
    """,
    "query": """
        --version
        -dumpmachine
        -dumpversion
        -print-file-name=libc.so
        -print-search-dirs
        -O2
        -O2 -c
    """,
    "no_object": """
        -O2 -E w.c
        -O2 -M w.c
        -O2 -c -MM w.c -o old.o
        -O2 -S w.c
        -O2 -fsyntax-only -c w.c -o old.o
        -O2 -c w.c -o /dev/null
        -O2 -S a.c -o -
        -O2 -dM -E -x c /dev/null
    """,
    "not_optimized": """
        -c w.c
        -O0 -c w.c
        -Og -g -c w.c
        -Os -c w.c
        -Oz -c w.c
        -O2 -O0 w.c -o prog
        -Onothing -c w.c
    """,
    "link": """
        -c w.c && w.o -o prog
        -c m.c a.c && -O2 m.o a.o -o prog -lm
        -O2 missing.o -o prog
    """,
    "other_language": """
        -O2 -c s.s
        -O2 -x assembler-with-cpp -c s.s
        -O2 scale.h -o scale.h.gch
    """,
    "stdin": """
        -O2 -x c -c - -o in.o
        -O2 -x c - a.c -o prog
    """,
    "response_file": """
        -O2 -c w.c @missing.rsp
        -O2 -c w.c @self.rsp
    """,
    "unsupported_command": """
        -O2 -c m.c a.c -o both.o
        -O2 -c w.c old.o
        -O2 -c w.c -o
        -O2 -c w.c --no-such-option
        -O2 -c w.c -Xpreprocessor -DSCALE=9
    """,
    "instrumented": """
        -O2 -c w.c --coverage
        -O2 -c w.c -fsanitize=address
        -O2 -c w.c -fprofile-generate
        -O2 -c w.c -pg
    """,
    "compile_error": """
        -O2 -c broken.c
        -O2 -c broken.c -o old.o -MMD
        -O2 -c w.c broken.c
        -O2 -c missing.c
        -O2 -c unused.c -Wall -Werror
        -O2 -c w.c -fno-such-option
        -O2 -c w.c -o no/such/folder.o
        -O2 m.c -o prog
    """,
    "no_gain_expected": "-O2 -c flat.c",
    "freestanding": "-O2 -c a.c -ffreestanding",
    "float_sensitive": """
        -O2 -c floats.c -ffast-math
        -Ofast -c floats.c
    """,
}
CASES = [
    (line.strip(), expected)
    for expected, lines in COMMANDS.items()
    for line in lines.strip().splitlines()
]

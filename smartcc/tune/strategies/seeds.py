"""What ``auto`` tries after the network's proposals, and what it leaves out."""

from smartcc.toolchain.compiler import CLANG, GCC

# Changes that a search makes to its leader, one after the other, likeliest gain first.
STEPS = {
    GCC: (
        *("pad_branches=on", "unroll=off", "inline=more", "schedule=early", "tune=native"),
        *("split_paths=off", "align_functions=64 align_loops=32", "lto=on", "unroll=on"),
        *("vectorize=off", "level=2", "pgo=on", "inline=most"),
    ),
    CLANG: (
        *("cmov=keep", "pad_branches=on", "unroll=on", "tune=native", "inline=more", "lto=on"),
        *("polly=stripmine", "align_functions=64 align_loops=32", "block_placement=true"),
        *("slp=off", "vectorize=off", "pgo=on", "peel=1000", "no_strength_reduction=true"),
    ),
}
# A search for speed skips these. No winner in benchmarks/results has one, and on no program of the
# starter KD did a recipe with one lead all those without it by 2%.
FRUITLESS = {
    GCC: """
        crossjumping gcse hoisting if_conversion if_conversion_size jump_tables late_schedule
        loop_patterns peel predictable prefetch reassoc rename_registers ter
    """.split(),
    CLANG: """
        jump_tables jump_threading machine_scheduler no_height_reduction tail_duplication
    """.split(),
}
SMALL = ("level=s lto=on", "level=z lto=on", "level=s", "level=z")

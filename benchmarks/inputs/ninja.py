"""For ninja: a large C++ project, of which nothing is built."""

from __future__ import annotations

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_LIBRARIES = 170
_RULES = """\
cxx = c++
flags = -O2 -g -Wall -Wextra -std=c++17 -fPIC
rule compile
  command = $cxx $defines $includes $flags -MD -MF $out.d -c $in -o $out
  description = Compiling $in
  depfile = $out.d
rule archive
  command = rm -f $out && ar qcs $out $in
  description = Archiving $out
rule link
  command = $cxx $flags -o $out $in -lm
  description = Linking $out
"""


def _library(
    folder: Path, name: str, draw: random.Random, words: Words, headers: list[str]
) -> Iterator[str]:
    """Write its sources and their depfiles, add to ``headers``, and yield its manifest."""
    for top in "src", "obj":
        (folder / top / name).mkdir(parents=True)
    stems = [f"{name}/{words.take(2, '_')}{number}" for number in range(draw.randint(10, 50))]
    for stem in stems[::4]:
        headers.append(f"src/{stem}.h")
        (folder / headers[-1]).touch()
    near = draw.sample(headers, min(len(headers), 150))
    yield "defines = " + " ".join(f"-D{words.take(2, '_').upper()}=1" for _ in range(8))
    yield f"includes = {' '.join(f'-I{Path(header).parent}' for header in near[:10])}"
    for stem in stems:
        (folder / f"src/{stem}.cc").touch()
        included = draw.sample(near, draw.randint(len(near) // 3, len(near)))
        spelled = (each if draw.random() < 0.8 else f"src/{name}/../../{each}" for each in included)
        depfile = " \\\n ".join([f"obj/{stem}.o: src/{stem}.cc", *spelled])
        (folder / f"obj/{stem}.o.d").write_text(depfile + "\n")
        yield f"build obj/{stem}.o: compile src/{stem}.cc"
        if draw.random() < 0.3:
            yield f"  flags = $flags -Wno-{words.take(2, '-')}"
    yield f"build obj/{name}.a: archive {' '.join(f'obj/{stem}.o' for stem in stems)}"


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words, lines = Words(draw), [_RULES]
    headers: list[str] = []
    archives = []
    for number in range(_LIBRARIES):
        name = f"{words.take(2, '_')}{number}"
        manifest = _library(order.folder, name, draw, words, headers)
        (order.folder / f"{name}.ninja").write_text("\n".join(manifest) + "\n")
        archives.append(f"obj/{name}.a")
        linked = dict.fromkeys([archives[-1], *draw.choices(archives, k=12)])
        lines += [f"subninja {name}.ninja", f"build {name}_test: link {' '.join(linked)}"]
    (order.folder / "build.ninja").write_text("\n".join(lines) + "\n")

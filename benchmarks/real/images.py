"""libjpeg-turbo: CMake, a shared library and like-named static functions. And stb_image."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
from contest.arena import SOURCES
from contest.commands import run
from contest.work import Work

from real.project import SEEDS, UNSEEN, Order, Project
from real.tree import own_libraries

_ENCODINGS = {
    "camera": "-quality 94 -sample 2x1",
    "web": "-quality 80 -optimize",
    "progressive": "-quality 88 -progressive",
    "print": "-quality 97 -sample 1x1",
}


def _photograph(draw: np.random.Generator) -> bytes:
    """A PPM file with detail at every scale, hard edges and a sensor's grain."""
    height, width = 1100 + int(draw.integers(100)), 1600 + int(draw.integers(100))
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1e-3

    def field(smoothness: float) -> np.ndarray:
        spectrum = np.fft.rfft2(draw.normal(size=(height, width))) / frequency**smoothness
        values = np.fft.irfft2(spectrum, (height, width))
        return np.asarray(values / values.std())

    light = 120 + 25 * field(1.3) + 20 * np.round(field(2.2))
    pixels = np.stack([light + 18 * field(1.8) for _ in "rgb"], axis=-1)
    pixels += draw.normal(scale=1.5, size=pixels.shape)
    return f"P6 {width} {height} 255\n".encode() + pixels.clip(0, 255).astype(np.uint8).tobytes()


def _generate_jpeg(order: Order) -> None:
    draw = np.random.default_rng(SEEDS[order.mode])
    for name, options in _ENCODINGS.items():
        raw = order.folder / f"{name}.ppm"
        raw.write_bytes(_photograph(draw))
        if order.mode != UNSEEN:
            cjpeg = [str(order.stock / "cjpeg"), *options.split(), "-outfile", f"{name}.jpg"]
            run([*cjpeg, raw.name], order.folder, own_libraries(order.stock))
            raw.unlink()


LIBJPEG = Project(
    name="libjpeg-turbo",
    package="libjpeg-turbo",
    configure='CFLAGS="$EXTRA" cmake -DWITH_SIMD=OFF .',
    make="make -j$JOBS djpeg cjpeg",
    files=("djpeg", "cjpeg", "libjpeg.so.62"),
    workload=(
        *(f"@/{name}.jpg" for name in _ENCODINGS),
        "-scale 1/2 @/camera.jpg",
        "-scale 1/4 @/progressive.jpg",
        "-grayscale @/print.jpg",
        "-colors 256 @/web.jpg",
    ),
    unseen=tuple(f"{options} @/{name}.ppm" for name, options in _ENCODINGS.items()),
    unseen_program="cjpeg",
    modes="djpeg; cjpeg",
    generate=_generate_jpeg,
    suite=r"make -j$JOBS; ctest | sed -n 's/.*Test *#[0-9]*: \([^ ]*\) .* Passed .*/passed \1/p'",
    tools="cmake",
)


def _with_driver(work: Work, package: Path) -> Path:
    folder = shutil.copytree(SOURCES, package.with_name("stb_image"), dirs_exist_ok=True)
    (folder / "stb").mkdir(exist_ok=True)
    for header in package.glob("stb_image*.h"):
        shutil.copy(header, folder / "stb")
    return folder


def _generate_stb(order: Order) -> None:
    maker = str(order.folder / "make_images")
    run(["cc", "-O1", "-I.", "-o", maker, "make_images.c", "-lm"], order.source)
    for number in range(3):
        seed = 3 * SEEDS[order.mode] + number
        run([maker, "1200", "900", str(seed), str(75 + 10 * number), str(number)], order.folder)
    Path(maker).unlink()


STB_IMAGE = Project(
    name="stb_image",
    package="libstb",
    assemble=_with_driver,
    make='make stb_image CPPFLAGS=-I. CFLAGS="-O2 $EXTRA"',
    files=("stb_image",),
    workload=("@/0.png @/1.png @/2.png " * 3,),
    unseen=("@/0.jpg @/1.jpg @/2.jpg " * 7,),
    modes="PNG; JPEG",
    generate=_generate_stb,
    budget=40,
)

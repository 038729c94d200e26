"""For libjpeg-turbo: photographs, raw and encoded."""

from __future__ import annotations

import numpy as np

from benchmarks.commands import run
from benchmarks.inputs.order import Order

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


def generate(order: Order) -> None:
    draw, (cjpeg,) = np.random.default_rng(order.seed), order.stock.glob("cjpeg*")
    for name, options in _ENCODINGS.items():
        (order.folder / f"{name}.ppm").write_bytes(_photograph(draw))
        argv = [str(cjpeg), *options.split(), "-outfile", f"{name}.jpg", f"{name}.ppm"]
        run(argv, order.folder, LD_LIBRARY_PATH=str(order.stock))

"""The programs, their inputs and the packages they come from."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path

_FONTS = "/usr/share/fonts/truetype/dejavu"
_SOUNDS = "/usr/share/sounds/freedesktop/stereo"
_TEXTS = "/usr/share/common-licenses"
_PROOFS = {  # a Debian package -> a file that shows it to be installed
    "libstb-dev": "/usr/include/stb/stb_image.h",
    "libxxhash-dev": "/usr/include/xxhash.h",
    "zlib1g-dev": "/usr/share/doc/zlib1g-dev/examples/enough.c",
    "fonts-dejavu-core": f"{_FONTS}/DejaVuSerif.ttf",
    "sound-theme-freedesktop": f"{_SOUNDS}/complete.oga",
    "libeigen3-dev": "/usr/include/eigen3/Eigen/Core",
    "nlohmann-json3-dev": "/usr/include/nlohmann/json.hpp",
}


@dataclass(frozen=True)
class Program:
    """``tuning`` and ``timing`` are arguments, where ``@`` is the folder of generated inputs."""

    name: str
    tuning: str
    timing: str
    packages: str = ""
    inputs: str = ""  # the make target that generates them
    extension: str = ""  # the shared library of a Python extension
    version: str = ""  # of its source distribution
    cxx: bool = False

    @property
    def binary(self) -> str:
        return self.extension or self.name

    @property
    def driver(self) -> str:
        """The script that imports an extension from its own folder."""
        return f"{self.name}_bench.py"

    def command(self, arguments: str, inputs: Path) -> list[str]:
        start = [sys.executable, "-S", "-B", self.driver] if self.extension else [f"./{self.name}"]
        return [*start, *(word.replace("@", str(inputs)) for word in arguments.split())]

    def missing_packages(self) -> list[str]:
        return [name for name in self.packages.split() if not os.path.exists(_PROOFS[name])]


def _sounds(names: str) -> str:
    return " ".join(f"{_SOUNDS}/{name}.oga" for name in names.split())


_ALL = (
    Program(
        "stb_image",
        "@/tuning.png @/tuning.jpg @/tuning.jpg",
        "@/timing.png @/timing.jpg @/timing.jpg",
        "libstb-dev",
        inputs="images",
    ),
    Program(
        "stb_image_write",
        "@/tuning.rgb 640 60 85 95",
        "@/timing.rgb 500 50 75 92",
        "libstb-dev",
        inputs="small-images",
    ),
    Program(
        "stb_truetype",
        f"{_FONTS}/DejaVuSans.ttf {_TEXTS}/Apache-2.0 12 18 32",
        f"{_FONTS}/DejaVuSerif.ttf {_TEXTS}/MPL-2.0 14 24",
        "libstb-dev fonts-dejavu-core",
    ),
    Program(
        "stb_vorbis",
        "5 " + _sounds("alarm-clock-elapsed camera-shutter service-login audio-channel-rear-left"),
        "8 " + _sounds("trash-empty phone-incoming-call complete service-logout audio-test-signal"),
        "libstb-dev sound-theme-freedesktop",
    ),
    Program("xxhash", "1 900", "2 1500", "libxxhash-dev"),
    Program("enough", "150 9 14", "200 8 13", "zlib1g-dev"),
    Program("eigen", "1 3500 100", "2 4000 95", "libeigen3-dev", cxx=True),
    Program(
        "nlohmann_json",
        "@/tuning.json 3",
        "@/timing.json 2",
        "nlohmann-json3-dev",
        inputs="orders",
        cxx=True,
    ),
    Program(
        "brotli",
        f"1:@/tuning.json 5:@/tuning.json 9:{_FONTS}/DejaVuSansMono.ttf 11:{_TEXTS}/Apache-2.0",
        f"1:@/timing.json 5:@/timing.json 9:{_FONTS}/DejaVuSerif.ttf 11:{_TEXTS}/GPL-1",
        "fonts-dejavu-core",
        inputs="orders",
        extension="_brotli.so",
        version="1.1.0",
    ),
    Program(
        "lz4",
        f"8 @/tuning.json {_FONTS}/DejaVuSansMono.ttf {_TEXTS}/GPL-3",
        f"6 @/timing.json {_FONTS}/DejaVuSerif.ttf {_TEXTS}/LGPL-2.1",
        "fonts-dejavu-core",
        inputs="orders",
        extension="_frame.so",
        version="4.3.3",
    ),
    Program(
        "ujson",
        "@/tuning.json 2",
        "@/timing.json 2",
        inputs="orders",
        extension="ujson.so",
        version="5.10.0",
        cxx=True,
    ),
)
PROGRAMS = {program.name: program for program in _ALL}

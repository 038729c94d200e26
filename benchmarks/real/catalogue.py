"""The projects. They are for benchmarks only, so no model is trained on them."""

from real.images import LIBJPEG, STB_IMAGE
from real.lua import LUA
from real.ninja import NINJA
from real.sqlite import SQLITE
from real.zstd import ZSTD

PROJECTS = {project.name: project for project in (LUA, ZSTD, LIBJPEG, NINJA, SQLITE, STB_IMAGE)}

"""The projects. They are for benchmarks only, so no model is trained on them."""

from real.images import LIBJPEG, STB_IMAGE
from real.lua import LUA
from real.ninja import NINJA
from real.scored import CANON_PERFTEST, GOOGLE_BENCHMARK, REDIS
from real.sqlite import SQLITE
from real.zstd import ZSTD

_TIMED = (LUA, ZSTD, LIBJPEG, NINJA, SQLITE, STB_IMAGE)
PROJECTS = {each.name: each for each in (*_TIMED, REDIS, CANON_PERFTEST, GOOGLE_BENCHMARK)}

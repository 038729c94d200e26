"""The projects. They are for benchmarks only, so no model is trained on them."""

from real.lua import LUA

PROJECTS = {project.name: project for project in (LUA,)}

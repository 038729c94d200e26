"""Calls for the tests of linking."""

import shlex

from smartcc.toolchain.command import Command
from smartcc.toolchain.compiler import IDENTITY_QUERY, Compiler, read_identity
from smartcc.toolchain.unit import Call

_FACTS = {}


def call_of(box, words):
    if box.cc not in _FACTS:
        _FACTS[box.cc] = read_identity(box.run([box.cc.c, *IDENTITY_QUERY]).stdout)
    compiler = Compiler(box.cc.c, box.cc.c, box.cc.c, _FACTS[box.cc])
    return Call(compiler, Command(shlex.split(words)), str(box.folder), {})

"""The rules for a shared library that calls its own functions directly, bypassing the PLT."""

from __future__ import annotations

import os

from smartcc.analysis.features import library
from smartcc.commands import process
from smartcc.link import linker_options, override_owners, preemption
from smartcc.link.linker_options import OptionNames
from smartcc.link.request import LinkRequest, Unfit
from smartcc.store import overrides
from smartcc.store.file_store import stamp
from smartcc.store.home import Home
from smartcc.store.overrides import Overrides
from smartcc.toolchain import elf, files, knobs, machine_code, paths, reasons
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call

_LINKERS = ("", "bfd", "ld", "ld.bfd", "lld", "ld.lld")  # they can exempt a function from binding
_OWN_BINDING = OptionNames("""
    Bsymbolic Bsymbolic-functions Bsymbolic-non-weak Bsymbolic-non-weak-functions Bno-symbolic
    dynamic-list dynamic-list-data dynamic-list-cpp-new dynamic-list-cpp-typeinfo
""")
_BINDING_ALL = {"Bsymbolic", "Bsymbolic-functions"}
_EXEMPTING = OptionNames("export-dynamic-symbol export-dynamic-symbol-list")
_WRAP = OptionNames("wr|ap")
_FUNCTIONS = (elf.FUNC, elf.INDIRECT_FUNC)
_CHOOSING_THE_LINKER = ("-fuse-ld=", "--ld-path=", "-B", "--target", "-target")


def obstacle(call: Call) -> str:
    if not call.command.makes_library:
        return "it is no shared library"
    if binds_every_call(call):
        return "the link's own options already bind its calls"
    if _OWN_BINDING.values(linker_options.of_link(call) or []):
        return "the link's own options choose which functions can be replaced"
    is_able = linker_options.linker_name(call).partition("-")[0] in _LINKERS
    return "" if is_able else "its linker cannot keep a function's address the same everywhere"


def binds_every_call(call: Call) -> bool:
    """Whether the user's own link lets no function be replaced, so that inlining one is safe."""
    passed = linker_options.of_link(call) or []
    own = {name for name, _ in _OWN_BINDING.values(passed) + _EXEMPTING.values(passed)}
    return bool(own) and own <= _BINDING_ALL


def forbids_inlining(call: Call) -> bool:
    """Whether the call links a library whose units must keep their calls of exported functions."""
    return call.command.makes_library and bool(obstacle(call)) and not binds_every_call(call)


def words(link: LinkRequest) -> list[str]:
    if cause := obstacle(link.call):
        raise Unfit(knobs.DIRECT_CALLS, reasons.NO_DIRECT_CALLS, cause)
    content = _content(_plain(link))
    if link.plain:
        overrides.watch(link.tools.memo.home)
    exported = _exported(content)
    # A program built without -fPIE has its own address for a function, and the library must use it.
    kept = preemption.relocated(content, are_calls=False) | _names(link.tools.overrides, link.call)
    kept |= {name for name, symbol in exported.items() if _is_there_to_be_replaced(symbol)}
    options = ["-Bsymbolic-functions"]
    # GNU ld binds every symbol that is not named, unless it is told to leave the variables. Even
    # then it binds those of no type, as assembly code may have.
    is_gnu = _is_gnu_ld(link)
    options += ["--dynamic-list-data"] if is_gnu else []
    names = set()
    for symbol, version in elf.dynamic_symbols(content):
        is_kept = symbol.name in kept if symbol.kind in _FUNCTIONS else is_gnu and not symbol.kind
        if is_kept and symbol.name and symbol.section != elf.UNDEFINED:
            names |= {symbol.name, symbol.name + version}  # .symver makes the version part of it
    options += (f"--export-dynamic-symbol={name}" for name in sorted(names))
    return [f"-Wl,{each}" for each in options]


def check(link: LinkRequest, output: str, messages: bytes) -> None:
    """Raise Unfit if the linker has bound a variable, or the address of a function."""
    if bound := preemption.lost(_content(_plain(link)), _content(link.call.resolve(output))):
        cause = f"its linker would also fix the address of {bound[0]}"
        raise Unfit(knobs.DIRECT_CALLS, reasons.NO_DIRECT_CALLS, cause)


def _is_gnu_ld(link: LinkRequest) -> bool:
    """Ask the linker, because the default one may be any."""
    compiler, scratch = link.call.compiler, link.tools.scratch
    arguments = link.call.command.arguments
    given = [
        w for each in arguments if each.name.startswith(_CHOOSING_THE_LINKER) for w in each.words
    ]
    linkers = map(stamp, process.find_all("ld", scratch.environment))
    return link.tools.memo.recall(
        ("is GNU ld", compiler.identity, *given),
        lambda: b"GNU ld " in scratch.run([compiler.path, *given, "-Wl,--version"]).stdout,
        list(linkers),
    )


def has_overrides(link: LinkRequest) -> bool:
    return bool(overridden(link.tools.overrides, link.call, _plain(link)))


def overridden(known: Overrides, call: Call, path: str) -> set[str]:
    """Return the functions that other outputs override in the call's library, found at ``path``."""
    names = _names(known, call)
    return names and names.intersection(_exported(_content(path)))


def note_overrides(home: Home, library: str, names: set[str]) -> set[str]:
    """Record that these functions of a library are overridden and must not be called directly.

    Return the names that were not recorded before.
    """
    known, new = Overrides(home), set[str]()
    owners = override_owners.of_names(home, library, names) if names else {}
    # The library's own path differs in each build folder, so its sources decide whether a name is
    # new, if they are known.
    defining = owners.keys() - {os.path.realpath(library)} or owners.keys()
    for owner in defining:
        new |= owners[owner] - known.names([owner])
    for owner, theirs in owners.items():
        known.add(owner, theirs)
    return new


def replaced_by(other: Command, folder: str, path: str) -> set[str]:
    """Return the functions of the library at ``path`` that another link defines or wraps."""
    output = os.path.join(folder, other.outputs()[0])
    if paths.stem(output) == paths.stem(path):  # the same library, or another version of it
        return set()
    passed = [word for each in other.arguments for word in linker_options.passed_on(each)]
    theirs = {*_exported(_content(output)), *(name for _, name in _WRAP.values(passed))}
    ours = _exported(_content(path)).items()
    return {name for name, symbol in ours if name in theirs and symbol.binding == elf.GLOBAL}


def through_the_plt(content: bytes) -> set[str]:
    """Return the functions that a library calls through its PLT, and could call directly."""
    own = {name for name, each in _exported(content).items() if not _is_there_to_be_replaced(each)}
    called = preemption.relocated(content, are_calls=True)
    return own & called - preemption.relocated(content, are_calls=False)


def _names(known: Overrides, call: Call) -> set[str]:
    return known.names(override_owners.of_link(known.home, call.command, call.folder))


def _plain(link: LinkRequest) -> str:
    return link.call.resolve(link.plain or link.call.command.outputs()[0])


def _content(path: str) -> bytes:
    return files.content(path) if os.path.isfile(path) else b""


def _exported(content: bytes) -> dict[str, elf.Symbol]:
    symbols = (symbol for symbol, _ in elf.dynamic_symbols(content))
    functions = (each for each in symbols if each.kind in _FUNCTIONS)
    return {each.name: each for each in functions if each.section != elf.UNDEFINED}


def _is_there_to_be_replaced(symbol: elf.Symbol) -> bool:
    is_standard = library.replaces(symbol.name) or symbol.name.startswith(library.NEW_AND_DELETE)
    return is_standard or machine_code.is_hook(symbol)

"""The patterns of `stock`, with git as the judge, and files that are made to be slow to read."""

import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import LOOP, need

from smartcc.store.settings import patterns, settings_file, toml
from smartcc.store.settings.keys import MAX_FILE_BYTES, PROJECT_KEYS

NAMES = st.lists(
    st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]", "[^b-c]", "[]a]", "\\*", ".c"]),
    min_size=1,
    max_size=3,
).map("".join)
PATTERNS = st.builds(
    lambda start, names, end: start + "/".join(names) + end,
    st.sampled_from(["", "/"]),
    st.lists(NAMES.filter(lambda name: "**" not in name) | st.just("**"), min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)
FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "ab/a/b/"]
PATHS = [folder + name for folder in FOLDERS for name in ("a.c", "aa", "ba", "*", "c", "]")]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    need("git")
    subprocess.run(["git", "init", "-q", folder := tmp_path_factory.mktemp("git")], check=True)
    for each in FOLDERS:
        (folder / each).mkdir(parents=True, exist_ok=True)
    return folder


@given(lines=st.lists(PATTERNS, min_size=1, max_size=2))
def test_patterns_cover_what_git_ignores(repository, lines):
    (repository / ".gitignore").write_text("\n".join(lines))
    command = ["git", "-c", "core.excludesFile=", "check-ignore", "--no-index", "--", *PATHS]
    ignored = subprocess.run(command, cwd=repository, capture_output=True, text=True).stdout
    assert [path for path in PATHS if patterns.cover(lines, path)] == ignored.split()


@pytest.mark.parametrize(
    ("lines", "covered"),
    [
        (["lib/", "!hot.c"], False),
        (["!hot.c", "lib/"], False),
        (["!hot.c", "lib/**"], True),
        (["*.c", "!lib/"], True),
        (["lib", "!lib/z"], False),
        (["# hot.c", "", "/"], False),
    ],
)
def test_a_pattern_for_the_file_beats_one_for_its_folder(lines, covered):
    assert patterns.cover(lines, "lib/z/hot.c") == covered


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("[z-a].c", "backwards"), ("a[", "not closed"), ("a\\", "backslash"), ("!", "nothing")],
)
def test_a_bad_pattern_is_named(pattern, cause):
    _, (fault,) = settings_file.parse("f", f"\nstock = ['{pattern}']".encode(), PROJECT_KEYS)
    assert fault.startswith(f"f:2: '{pattern}' is not a pattern")
    assert cause in fault


def test_many_stars_are_matched_like_a_few(box):
    source = "a/" * 30 + "a" * 60 + ".c"
    box.write(source, LOOP)
    for end, is_covered in (("b", False), (".c", True)):
        box.write("smartcc.toml", f'stock = ["{"**/a/" * 15}{"*a" * 40}{end}"]')
        assert box.run(f"smartcc -O2 -c {source}").stderr == ""
        assert (box.last() == "excluded") == is_covered


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n" + "a." * 100_000 + "b = 1", "f:2: a dotted key"),
        ("[" + '"a" . ' * 30_000 + "b]", "f:1: a dotted key"),
        ('a = """\n"\n"""\nb = {' + "'#'." * 50_000 + "b = 1}", "f:4: a dotted key"),
        ("a = " + "{a = " * 40_000, "f:1: the file nests"),
        ("a = " + "9" * 100_000, "f: a number"),
        ("a = " + '"\\' * 100_000, "f:1:"),
        (" " * 100_000 + f'\n"{" " * 100_000}" = 1', "is not a setting"),
        ("".join(f"k{number} = 1\n" for number in range(20_000)), "f:1: 'k0'"),
    ],
    ids=range(8),
)
def test_a_file_that_would_take_long_is_refused(text, words):
    assert words in settings_file.parse("f", text.encode(), PROJECT_KEYS)[1][0]


def test_config_does_not_parse_such_a_file_to_change_it(box):
    box.write("smartcc.toml", "a." * 100_000 + "b = 1")
    assert "smartcc.toml:1: a dotted key" in box.refusal("smartcc config --project mode off")


QUOTES = st.sampled_from(['"', "'", '"""', "'''"])
INSIDE = st.lists(st.sampled_from(['"', "'", "\\", "\n", "#", "." * 20, "[" * 20]), max_size=5)


@given(st.lists(st.tuples(QUOTES, INSIDE), max_size=20))
def test_depth_is_counted_outside_text_and_comments_only(values):
    text = ""
    for number, (quote, inside) in enumerate(values):
        line = f"k{number} = {quote}{''.join(inside)}{quote} # '{'.' * 20}\n"
        try:
            tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
        text += line
    assert toml.parse("f", text.encode(), MAX_FILE_BYTES) == tomllib.loads(text)
    with pytest.raises(ValueError, match=f"f:{text.count(chr(10)) + 1}: a dotted key"):
        toml.parse("f", f"{text}{'a.' * 16}b = 1".encode(), MAX_FILE_BYTES)


def test_a_whole_file_of_near_misses_is_matched():
    assert not patterns.cover([f"*{'a' * 120}b*"] * 2000, "/".join(["a" * 240] * 16))

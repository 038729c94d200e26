"""Finding operands in preprocessed text, and inserting at places that outlast other options."""

from hypothesis import given
from hypothesis import strategies as st

from smartcc.toolchain import insertions, operands

PIECES = [*"(),{}[]\"'\n *", "cbrt(", "snprintf(", "x", "2.0", "char", "->", '\n# 7 "a.h" 3\n']
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS)
def test_any_text_gives_operands_that_lie_within_it(text):
    found = operands.numbers(text, ["cbrt"], False) + operands.buffers(text, {"snprintf": 0}, False)
    for each in found:
        assert 0 < each.span[0] < each.span[1] < len(text)


@given(st.lists(st.text("ab ", max_size=6), min_size=1, max_size=6), st.data())
def test_an_insertion_finds_its_place_when_a_header_has_grown(lines, data):
    source = '# 1 "/src/a.c"\n' + "\n".join(lines)
    offset = data.draw(st.integers(source.index("\n") + 1, len(source)))
    wanted = insertions.at_offsets(source, [(offset, "!")])
    header = '# 1 "a.h"\n' + "\n".join(lines) + "\n"
    expected = header + source[:offset] + "!" + source[offset:]
    assert insertions.applied(header + source, wanted) == (expected, True)
    assert insertions.applied(header, wanted) == (header, False)


def test_only_calls_have_operands():
    text = """double cbrt(double); extern double cbrt(double __x);
    double f(S s) { return s.cbrt(x) + cbrt(27.0) + __builtin_cbrt(g(x, 1) * 2) + cbrt(x); }
    const char *name = "cbrt(y)";"""
    found = operands.numbers(text, ["cbrt"], is_cxx=False)
    assert [text[slice(*each.span)] for each in found] == ["g(x, 1) * 2", "x"]

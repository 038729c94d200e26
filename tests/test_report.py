"""What a person sees of a search: the terminal, and the HTML page."""

import re
from html.parser import HTMLParser

import slow_program


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_a_search_shows_a_bar_and_the_page_tells_how_it_went(box):
    slow_program.write(box, mark="-O3")
    box.write("work.c", slow_program.WORK % "\n#ifdef WRONG\nseed++;\n#endif\n")
    wrapper = box.bin / "marking-cc"
    wrong = 'case "$*" in *-funroll-loops*) set -- -DWRONG "$@";; esac\n'
    wrapper.write_text(wrapper.read_text().replace("\n", f"\n{wrong}", 1))
    box.run("make CC=smartcc")
    box.run(["smartcc", "-o", name := "<b onclick=x>$\\a$ é", "main.o", "work.o"])
    shown = box.on_terminal(
        f"smartcc tune --trials 3 --without pgo,lto --run '{{exe}} #<script>' -- './{name}'",
        TERM="xterm",
        NO_COLOR="1",
    )
    assert re.search(r"\d:\d\d left +3 trials, best so far", shown)
    assert not re.search(r"\x1b\[[\d;]*(3[0-8]|9[0-7])[\d;]*m", shown)
    assert box.json("smartcc report --json") == {"path": str(box.folder / "smartcc-report.html")}
    page = Page(box.files()["smartcc-report.html"].decode())
    assert not {"b", "script"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 1 + 2 * 3
    speedup = box.json("smartcc status --json")["programs"][0]["speedup"]
    for words in (f"{speedup:.3f}", "#<script>", "work.c", "gave other output than stock"):
        assert words in page.text
    assert page.text.count(name) == 3  # its heading, its violin and its place on the map
    assert "cannot write" in box.refusal("smartcc report --output no/folder.html")

"""What a person sees of a search: the terminal, and the HTML page."""

import os
import re
from contextlib import closing
from html.parser import HTMLParser

import matplotlib.image
import slow_program
from sandbox import need

from smartcc.store import database
from smartcc.store.reports import Reports

SEARCH = {"seconds": 9, "workload": "./app", "hot_units": {}, "contributions": {}, "rejections": {}}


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
    with closing(database.connect(box.home)) as connection, connection:
        connection.execute("DELETE FROM models")  # the sandbox's has no network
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


def test_a_search_without_trials_is_no_tuned_program(box):
    for name, trials in (("/tried", 2), ("/untried", 0)):
        Reports(box.home).record(name, SEARCH | {"trials": trials})
    box.run("smartcc report")
    text = Page(box.files()["smartcc-report.html"].decode()).text
    assert ("/tried" in text, "/untried" in text) == (True, False)


def test_a_browser_shows_the_page_of_an_empty_kd_in_light_and_in_dark(box):
    need("chromium")
    box.run("smartcc report --output page.html")
    browser = (
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --user-data-dir=profile "
        f"--window-size=900,1500 {'--no-sandbox' * (os.geteuid() == 0)}"
    )
    for scheme, is_dark in ((0, True), (1, False)):
        style = f"--blink-settings=preferredColorScheme={scheme}"
        box.run(f"{browser} {style} --screenshot=shot.png page.html", TMPDIR=None)
        picture = matplotlib.image.imread(box.folder / "shot.png")[..., :3]
        assert (picture.mean() < 0.3) == is_dark
        labels = picture[700:1300, 50:160].mean(axis=2)  # the programs' names, beside the violins
        assert labels.max() - labels.min() > 0.6
        assert (picture[..., 2] - picture[..., 0] > 0.25).mean() > 0.005  # the violins are blue

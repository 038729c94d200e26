"""Programs from Debian and PyPI, with the real apt and pip on archives in a folder."""

import hashlib
import json
import shutil
import sys
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import slow_program
from sandbox import need

from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import profiler
from smartcc.store import programs
from smartcc.store.home import shared
from smartcc.tune.corpus import manifest, setup
from smartcc.tune.strategies.options import Options

MANIFEST = """[[program]]
name = "spin"
debian = "spin"
build = '''
make CFLAGS="$CFLAGS" \\
    app
'''
generate = 'cp "$CORPUS/seed.txt" .'
executable = "app"
inputs = [[], ["{out}"]]
"""
FROM_PYPI = MANIFEST.replace('debian = "spin"', 'pypi = "spin==1.0"')
TRAIN = "smartcc train --json --jobs 1 --output ../kd"
MAKEFILE = "app: main.o libspin.a\n\t$(CC) -o $@ $^\nlibspin.a: idle.o work.o\n\tar rcs $@ $^\n"
# By its loops alone, this would be taken for the hottest unit.
IDLE = """
void idle(int n, int m[n][n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
        m[i][j] += m[i][k] * m[k][j];
}
"""
BACKEND = """
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    (info := pathlib.Path(folder, "spin-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: spin\\nVersion: 1.0\\n")
    return info.name
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@pytest.fixture
def served(box):
    """The box's folder is a corpus, and ``archive`` beside it is all that apt and pip know."""
    slow_program.write(box)
    files = {"Makefile": MAKEFILE, "idle.c": IDLE, "backend.py": BACKEND}
    for name, text in (files | {"pyproject.toml": PYPROJECT, "debian/rules": ""}).items():
        box.write(name, text)
    (archive := box.base / "archive").mkdir()
    with tarfile.open(archive / "spin-1.0.tar.gz", "w:gz") as tar:
        tar.add(box.folder, "spin-1.0")
    shutil.rmtree(box.folder)
    box.write("seed.txt", "5")
    box.write("corpus.toml", MANIFEST)
    box.environment |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1"}
    box.environment["PIP_FIND_LINKS"] = str(archive)
    return box


@pytest.fixture
def debian(served):
    need("apt-get", "dpkg-source")
    archive, apt = served.base / "archive", served.base / "apt"

    def listed(*names, of=hashlib.sha256):
        contents = ((name, (archive / name).read_bytes()) for name in names)
        return "".join(f" {of(each).hexdigest()} {len(each)} {name}\n" for name, each in contents)

    def write(name, text):
        (archive / name).parent.mkdir(parents=True, exist_ok=True)
        (archive / name).write_text(text)

    shutil.copy(archive / "spin-1.0.tar.gz", archive / (tar := "spin_1.0.tar.gz"))
    head, sums = "Format: 3.0 (native)\nVersion: 1.0\nBinary: spin\n", "Checksums-Sha256:\n"
    weak = f"Files:\n{listed(tar, of=hashlib.md5)}"
    write(dsc := "spin_1.0.dsc", f"Source: spin\n{head}{sums}{listed(tar)}{weak}")
    write("dists/stable/main/source/Sources", f"Package: spin\n{head}{sums}{listed(dsc, tar)}")
    indexes = listed("dists/stable/main/source/Sources").replace("dists/stable/", "")
    date = "Date: Mon, 01 Jan 2024 00:00:00 UTC"
    write("dists/stable/Release", f"Label: Debian\nSuite: stable\n{date}\nSHA256:\n{indexes}")
    for name in "etc/apt", "var/lib/apt/lists/partial", "var/cache/apt":
        (apt / name).mkdir(parents=True)
    (apt / "etc/apt/sources.list").write_text(f"deb-src copy:{archive} stable main\n")
    (apt / "apt.conf").write_text(
        f'Dir "{apt}"; APT::Sandbox::User "root";\n'
        'Acquire::AllowInsecureRepositories "true"; APT::Get::AllowUnauthenticated "true";\n'
    )
    served.environment["APT_CONFIG"] = str(apt / "apt.conf")
    served.run("apt-get update")
    return served


@pytest.fixture
def kept(served):
    """As after a first fetch."""
    with tarfile.open(served.base / "archive/spin-1.0.tar.gz") as tar:
        tar.extractall(served.base, filter="data")
    place = Path(served.home.make("cache", "packages"), "debian-spin")
    shutil.make_archive(place, "gztar", served.base / "spin-1.0")
    return served


def set_up(box, monkeypatch, known=()):
    for name, value in box.environment.items():
        monkeypatch.setenv(name, value)
    with closing(Replay(None, Clock(600))) as replay:
        program = manifest.load(box.folder)[0]
        bench, survey, context = setup.set_up(program, replay, Options(), False, known)
        return survey.record("spin", bench.meter, {}), [u.source.value for u in context.scope.hot]


def test_train_credits_a_debian_packages_gain_to_the_unit_that_ran(debian):
    before = debian.files()
    assert debian.json(f"{TRAIN} --trials 1 .")["programs"][0]["trials"] == 1
    (program,) = programs.read_texts(debian.base / "kd", "gcc")
    ((stock, new), *_) = program.measurements[0].samples
    assert (program.features["hot_function"], program.level) == ("work", "2")
    assert stock > 1.5 * new
    assert debian.files() == before
    assert not list(debian.scratch.iterdir())
    assert not list(Path(debian.home.folder).glob("journal*"))


def test_a_source_distribution_is_fetched_once_and_measured_once(served):
    served.write("corpus.toml", FROM_PYPI)
    served.run(f"{TRAIN} --trials 1 .")
    shutil.rmtree(served.base / "archive")
    evaluate = "smartcc evaluate --json --jobs 1 --strategy ga@1 ."
    found = served.json(evaluate)["strategies"]["ga@1"]
    assert found["wrong"] == 0
    assert served.json(evaluate)["strategies"]["ga@1"]["speedup"] == found["speedup"]
    shutil.rmtree(served.home.path("cache"))
    assert "measuring" not in served.run(f"{TRAIN} --trials 1 .").stderr


def test_of_two_hot_units_the_one_on_record_stands_for_the_program(kept, monkeypatch):
    def leader(shares, known):
        def sampled(bench, seconds, deadline):
            units = {unit.source.value: unit for unit in bench.builder.project.units}
            return {units[name]: share for name, share in shares.items()}

        monkeypatch.setattr(profiler, "shares", sampled)
        return set_up(kept, monkeypatch, known)

    record, hot = leader({"work.c": 0.5, "idle.c": 0.4}, [])
    assert hot == ["work.c", "idle.c"]
    assert leader({"idle.c": 0.5, "work.c": 0.4}, [record])[1] == hot
    assert leader({"idle.c": 0.5, "work.c": 0.4}, [replace(record, name="other")])[1] == hot[::-1]
    assert leader({"idle.c": 0.8, "work.c": 0.1}, [record])[1] == hot[::-1]
    with pytest.raises(SmartccError, match="no unit of spin running"):
        leader({}, [])


@pytest.mark.parametrize(
    ("build", "generate", "cause"),
    [
        ("$CC -c gone.c", "", r"build command of spin ended with exit status 1 .*gone\.c"),
        ("true", "cp gone.txt here", r"generate command of spin .*gone\.txt"),
        ("true", "", "made no file app"),
        ("gcc -O2 *.c -o app", "", r"must compile and link app with \$CC"),
    ],
    ids=["build", "generate", "no file", "own compiler"],
)
def test_a_faulty_build_names_the_cause(kept, monkeypatch, build, generate, cause):
    commands = f"build = {json.dumps(build)}\ngenerate = {json.dumps(generate)}\n"
    kept.write("corpus.toml", MANIFEST.partition("build")[0] + commands + 'executable = "app"')
    with pytest.raises(SmartccError, match=cause):
        set_up(kept, monkeypatch)


def test_a_damaged_copy_of_a_package_is_dropped(kept, monkeypatch):
    (copy,) = Path(kept.home.path("cache", "packages")).iterdir()
    copy.write_bytes(copy.read_bytes()[:100])
    with pytest.raises(SmartccError, match="cannot unpack spin from Debian"):
        set_up(kept, monkeypatch)
    assert not copy.exists()


def test_an_archive_that_lacks_the_package_or_is_out_of_reach_is_one_sentence(debian):
    debian.write("corpus.toml", MANIFEST.replace('debian = "spin"', 'debian = "spun"'))
    assert "cannot fetch spun from Debian (E: Unable to find" in debian.refusal(f"{TRAIN} .")
    shutil.rmtree(debian.base / "archive")
    debian.write("corpus.toml", MANIFEST)
    assert "cannot fetch spin from Debian (E: " in debian.refusal(f"{TRAIN} .")


def test_a_version_that_pypi_lacks_is_one_sentence(served):
    served.write("corpus.toml", FROM_PYPI.replace("1.0", "2.0"))
    assert "cannot fetch spin==2.0 from PyPI (ERROR: " in served.refusal("smartcc evaluate .")


def test_a_missing_tool_is_named(box):
    need("apt-get")
    box.write("corpus.toml", MANIFEST)
    for tool in "gcc", "as", "apt-get", "tar":
        (box.bin / tool).symlink_to(shutil.which(tool))
    command = [sys.executable, shutil.which("smartcc", path=box.environment["PATH"]), "train", "."]
    assert "spin from Debian needs dpkg-source" in box.refusal(command, PATH=str(box.bin))


def test_a_build_command_as_windows_saves_it_reads_the_same(box):
    path = box.write("corpus.toml", MANIFEST)
    clean = manifest.load(path)
    path.write_text(MANIFEST, encoding="utf-8-sig", newline="\r\n")
    assert manifest.load(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('debian = "spin"', "", "'build', which needs 'debian' or 'pypi'"),
        ('debian = "spin"', 'debian = "--help"', "source package's name"),
        ('debian = "spin"', "debian = true", "'debian' of spin must be a string"),
        ('debian = "spin"', 'pypi = "spin"', "a name and a version"),
        ("inputs", 'pypi = "spin==1"\ninputs', "both 'debian' and 'pypi'"),
        ("inputs", 'sources = ["a.c"]\ninputs', "both 'debian' and 'sources'"),
        ("inputs", 'language = "rust"\ninputs', "'language' of spin"),
        ("build =", "about =", "needs a 'build'"),
        ('"app"', '"../app"', "inside its package"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_package_in_a_manifest_names_the_cause(box, old, new, cause):
    with pytest.raises(SmartccError, match=cause):
        manifest.load(box.write("corpus.toml", MANIFEST.replace(old, new)))


def test_smartccs_own_packages_are_taken_only_by_name():
    packaged = [each.name for each in manifest.load(Path(shared("corpus", manifest.OF_PACKAGES)))]
    assert not {each.name for each in manifest.chosen(None, None)} & set(packaged)
    assert [each.name for each in manifest.chosen(None, packaged)] == packaged

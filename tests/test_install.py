"""The package as users get it, away from the checkout."""

import re
import shutil
import site
import sys

from sandbox import LOOP, ROOT, need


def test_a_wheel_built_from_the_sdist_predicts_and_brings_its_files(box, pip_environment):
    need("cmake")
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, box.base / "source", ignore=unwanted, symlinks=True)
    box.run([sys.executable, "-m", "build", "--outdir", "dist", source], **pip_environment)
    shutil.rmtree(source)
    prefix = box.base / "venv"
    box.run([sys.executable, "-m", "venv", "--without-pip", prefix])
    (wheel,) = box.folder.glob("dist/*.whl")
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    box.run([*pip, "install", "--no-deps", wheel])
    (packages,) = prefix.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    box.environment["PATH"] = "/usr/bin:/bin"

    checks = {
        c["name"]: c for c in box.json([prefix / "bin/smartcc", "doctor", "--json"])["checks"]
    }
    assert checks["starter KD"]["detail"] == str(packages / "smartcc/share/starter")
    assert (packages / "smartcc/share/corpus/common.h").exists()
    assert (prefix / "share/man/man1/smartcc.1").exists()
    box.write("a.c", LOOP)
    box.run([prefix / "bin/smartc++", "-O2", "-c", "a.c"])
    assert box.last() == "predicted"
    box.write("CMakeLists.txt", "project(p C)\nadd_executable(app a.c)\n")
    for number, file in enumerate(
        [checks["CMake file"]["detail"], prefix / "share/cmake/smartcc.cmake"]
    ):
        box.log_file.unlink()
        box.run(
            [
                "cmake",
                "-B",
                f"out{number}",
                "-DCMAKE_BUILD_TYPE=RelWithDebInfo",
                "--toolchain",
                file,
            ]
        )
        box.run(f"cmake --build out{number}")
        assert [line["origin"] for line in box.log()][-2] == "predicted"


def test_the_readmes_install_works_from_a_git_url(box, pip_environment):
    """With all its libraries, and so with the report's plots."""
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, box.base / "source", ignore=unwanted, symlinks=True)
    commit = "git init; git add .; git -c user.name=test -c user.email=test@localhost commit -m all"
    box.run(["sh", "-ec", commit], cwd=source)
    (line,) = re.findall(r"(?m)^pipx .*", (ROOT / "README.md").read_text())
    places = {"PIPX_HOME": str(box.base / "pipx"), "PIPX_BIN_DIR": str(box.bin)}
    command = line.partition("#")[0].replace(" .", f" git+file://{source}")
    box.run(command, **pip_environment | places)
    assert box.json([box.bin / "smartcc", "doctor", "--json"])["ok"]
    box.run([box.bin / "smartcc", "report"])
    assert "<svg" in (box.folder / "smartcc-report.html").read_text()

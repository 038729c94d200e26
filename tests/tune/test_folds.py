"""The models of `evaluate`'s folds, which are fitted on several cores."""

import os

import psutil

from smartcc.store import programs, starter
from smartcc.tune.corpus.evaluation import Method, fit_all
from smartcc.tune.strategies.options import Options


def test_folds_are_the_same_on_any_number_of_cores_and_leave_no_worker(tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit('a module of the user')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    known = programs.read_texts(starter.FOLDER, "gcc")
    names, methods = ["matmul", "lz_pack"], [Method("predicted"), Method("cobayn.hybrid")]

    fitted = fit_all(names, known, methods, Options(jobs=2))

    assert os.getcwd() == os.environ["PYTHONPATH"] == str(tmp_path)
    assert not [c for c in psutil.Process().children() if "LokyProcess" in str(c.cmdline())]
    assert fitted == fit_all(names, known, methods, Options(jobs=1))
    assert fitted["matmul"].networks["cobayn.hybrid"] != fitted["lz_pack"].networks["cobayn.hybrid"]
    for name, models in fitted.items():
        seen = {each["name"] for each in models.prediction["programs"]}
        assert {each.name for each in known} - seen == {name}

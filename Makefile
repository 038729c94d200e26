PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
WITH_VENV := PATH="$(BIN):$$PATH"
BENCH_COMPILERS ?= gcc clang
OUTSIDE = $(WITH_VENV) python benchmarks/outside.py --compilers $(BENCH_COMPILERS)
STARTER := train --output share/starter --trials 30 --csmith 30

.PHONY: venv demo test lint bench bench-peers bench-trust bench-overhead starter-kd clean

# The venv runs this checkout's code; its copies of the launcher must follow the original.
venv: $(VENV)/installed
$(VENV)/installed: setup.cfg bin/smartcc
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/pip" install --quiet --editable . --config-settings editable_mode=compat
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	"$(BIN)/pip" install --quiet --editable '.[dev]' --config-settings editable_mode=compat
	touch $@

demo: venv
	$(WITH_VENV) sh share/demo/demo.sh

test: $(VENV)/installed-dev
	"$(BIN)/python" -m pytest --numprocesses auto $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

$(VENV)/installed-bench: $(VENV)/installed
	"$(BIN)/pip" install --quiet --editable '.[bench]' --config-settings editable_mode=compat
	touch $@

# Each goes on from the results that it finds under build/.
bench: $(VENV)/installed-bench
	$(OUTSIDE) --results build/bench-O2 --level 2 --programs stb_image xxhash enough \
		--contenders predicted tuned

bench-peers: $(VENV)/installed-bench
	$(OUTSIDE) --results build/bench-O3

bench-trust: venv
	$(WITH_VENV) python benchmarks/trust.py

bench-overhead: venv
	$(WITH_VENV) python benchmarks/overhead.py --compilers $(BENCH_COMPILERS)
	$(WITH_VENV) python benchmarks/scaling.py --compilers $(BENCH_COMPILERS)

# Goes on from what share/starter holds; empty that folder to measure everything again.
starter-kd: venv
	SMARTCC_CC=gcc SMARTCC_CXX=g++ "$(BIN)/smartcc" $(STARTER)
	SMARTCC_CC=clang-19 SMARTCC_CXX=clang++-19 "$(BIN)/smartcc" $(STARTER)

clean:
	rm -rf $(VENV) build dist smartcc.egg-info

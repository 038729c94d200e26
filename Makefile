PYTHON ?= python3
VENV ?= .venv
PREFIX ?= /usr/local
BIN := $(abspath $(VENV))/bin
WITH_VENV := PATH="$(BIN):$$PATH"
BENCH_COMPILERS ?= gcc clang
OUTSIDE = $(WITH_VENV) python benchmarks/outside.py --compilers $(BENCH_COMPILERS)
PROJECTS = $(WITH_VENV) python benchmarks/projects.py --compilers $(BENCH_COMPILERS)
STARTER := "$(BIN)/smartcc" train --output share/starter
WITH_GCC := SMARTCC_CC=gcc SMARTCC_CXX=g++
WITH_CLANG := SMARTCC_CC=clang-19 SMARTCC_CXX=clang++-19
# For the papers' costly strategies: random.Random(0).sample of the corpus's C programs.
SUBSET := chunk_digest,hash_table,image_filter,lattice_flow,lz_pack,matmul,motion_search,multigrid,rice_codec,sequence_align,sparse_product,tensor_modes

.PHONY: venv install demo test soak lint completions bench bench-small bench-peers bench-trust bench-overhead starter-kd clean

# The venv runs this checkout's code; its copies of the launcher must follow the original.
venv: $(VENV)/installed
$(VENV)/installed: setup.cfg bin/smartcc
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/pip" install --quiet --editable . --config-settings editable_mode=compat
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	"$(BIN)/pip" install --quiet --editable '.[dev]' --config-settings editable_mode=compat
	touch $@

# smartcc and its libraries get a folder of their own, and the system's Python gets nothing.
OWN = $(PREFIX)/lib/smartcc
install:
	$(PYTHON) -m venv --clear "$(DESTDIR)$(OWN)"
	"$(DESTDIR)$(OWN)/bin/python" -m pip install --quiet .
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	for name in smartcc smartc++; do \
		{ echo '#!$(OWN)/bin/python'; tail -n +2 bin/smartcc; } > "$(DESTDIR)$(PREFIX)/bin/$$name" && \
		chmod 755 "$(DESTDIR)$(PREFIX)/bin/$$name" || exit; done
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" man/smartcc.1
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/cmake" share/cmake/smartcc.cmake
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/bash-completion/completions" share/completions/smartcc
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/zsh/site-functions" share/completions/_smartcc

demo: venv
	$(WITH_VENV) sh share/demo/demo.sh

test: $(VENV)/installed-dev
	"$(BIN)/python" -m pytest --numprocesses auto $(PYTEST_ARGS)

# Random programs, 200 kills, and the real projects' own tests.
soak: $(VENV)/installed-dev
	"$(BIN)/python" -m pytest --numprocesses auto --no-skips tests/test_soak.py --csmith 1000 --kills 200
	"$(BIN)/python" -m pytest --numprocesses auto --no-skips tests/test_soak_floats.py tests/test_soak_passes.py --csmith 30
	$(PROJECTS) --check

completions: $(VENV)/installed-dev
	"$(BIN)/python" tests/completions.py

lint: $(VENV)/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

# Each goes on from the results that it finds under build/.
bench: venv
	$(PROJECTS) --results build/bench-projects.json
	$(WITH_VENV) python benchmarks/many_units.py --compilers $(BENCH_COMPILERS)
	$(WITH_VENV) python benchmarks/untuned.py --compilers $(BENCH_COMPILERS)
	$(WITH_VENV) python benchmarks/extras.py --compilers $(BENCH_COMPILERS)
	$(WITH_VENV) python benchmarks/nests.py --compilers $(BENCH_COMPILERS)

bench-small: venv
	$(OUTSIDE) --results build/bench-O2.jsonl --level 2 --programs stb_image xxhash enough \
		--contenders predicted tuned

bench-peers: venv
	$(OUTSIDE) --results build/bench-O3.jsonl

bench-trust: venv
	$(WITH_VENV) python benchmarks/trust.py

bench-overhead: venv
	$(WITH_VENV) python benchmarks/overhead.py --compilers $(BENCH_COMPILERS)
	$(WITH_VENV) python benchmarks/scaling.py --compilers $(BENCH_COMPILERS)

# Goes on from what share/starter holds. Keep its padded trials: train makes none, and the gain
# of padding is learned from them.
starter-kd: venv
	$(WITH_GCC) $(STARTER) --trials 14 --csmith 200
	$(WITH_CLANG) $(STARTER) --trials 14 --csmith 200
	$(WITH_GCC) $(STARTER) --trials 14 --csmith 200 share/corpus/packages.toml
	$(WITH_CLANG) $(STARTER) --trials 14 --csmith 200 share/corpus/packages.toml
	$(WITH_GCC) $(STARTER) --trials 128 --strategy ric --programs $(SUBSET)
	$(WITH_CLANG) $(STARTER) --trials 50 --strategy IC.GA.10 --programs $(SUBSET)

clean:
	rm -rf $(VENV) build dist smartcc.egg-info

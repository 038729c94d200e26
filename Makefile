PYTHON ?= python3
VENV ?= .venv
PREFIX ?= /usr/local
BIN := $(abspath $(VENV))/bin
WITH_VENV := PATH="$(BIN):$$PATH"
BENCH_COMPILERS ?= gcc clang-19
BENCH = $(WITH_VENV) python -m benchmarks
WITH_EACH = --compilers $(BENCH_COMPILERS) $(BENCH_ARGS)
STARTER := "$(BIN)/smartcc" train --output share/starter --strategy random.large --budget 4m --csmith 200
WITH_GCC := SMARTCC_CC=gcc SMARTCC_CXX=g++
WITH_CLANG := SMARTCC_CC=clang-19 SMARTCC_CXX=clang++-19
SMALL := arithmetic_codec,big_integer,btree_store,cache_policies,clause_solver,cluster_means,copy_collector,cpu_emulator,csv_report,dct_codec,dense_net,depot_plan,four_in_row,heat_volume,huffman_codec,keyword_scan,life_bits,line_diff,markov_decode,max_flow,particle_cells,percolation,plane_geometry,qr_fit,queue_network,script_walk,string_sort,suffix_array,text_transcode,triangle_raster

.PHONY: venv install demo test soak lint completions bench bench-small bench-peers bench-sharing bench-survey bench-releases bench-trust bench-overhead starter-kd clean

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

# One worker more than there are cores, as some tests mostly wait.
test: $(VENV)/installed-dev
	"$(BIN)/python" -m pytest --numprocesses $$(($$(nproc) + 1)) $(PYTEST_ARGS)

# Random programs, 200 kills, every test with every compiler, and the real projects' own tests.
soak: $(VENV)/installed-dev
	"$(BIN)/python" -m pytest --numprocesses auto --every-compiler --no-skips tests/test_soak.py --csmith 1000 --kills 200
	"$(BIN)/python" -m pytest --numprocesses auto --every-compiler --no-skips tests/test_soak_floats.py tests/test_soak_passes.py --csmith 30
	"$(BIN)/python" -m pytest --no-skips tests/link/test_fast_paths.py -k random --csmith 60
	"$(BIN)/python" -m pytest --numprocesses auto --no-skips --every-compiler
	$(BENCH) check $(WITH_EACH)

completions: $(VENV)/installed-dev
	"$(BIN)/python" tests/completions.py

lint: $(VENV)/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

# Each needs hyperfine, and goes on from the results that it finds in build/bench.jsonl.
bench: $(VENV)/installed-dev
	$(BENCH) projects $(WITH_EACH)
	$(BENCH) projects --programs stb_image_png --budget 40 --samples 12 $(WITH_EACH)
	$(BENCH) projects --programs many_units --contenders tuned --trials 1 $(WITH_EACH)
	$(BENCH) choices $(BENCH_ARGS)
	$(BENCH) trials $(WITH_EACH)
	$(BENCH) functions $(BENCH_ARGS)
	$(BENCH) layout $(BENCH_ARGS)
	$(BENCH) whole $(WITH_EACH)
	$(BENCH) allocating-builds $(WITH_EACH)
	$(BENCH) allocating $(WITH_EACH)
	$(BENCH) allocating-builds --programs whole $(WITH_EACH)
	$(BENCH) allocating --programs whole $(WITH_EACH)
	$(BENCH) kernels $(WITH_EACH)
	$(BENCH) edits $(WITH_EACH)
	$(BENCH) portable $(BENCH_ARGS)
	$(BENCH) cpython $(BENCH_ARGS)
	$(BENCH) scored $(WITH_EACH)
	$(BENCH) shipping $(WITH_EACH)
	$(BENCH) untuned $(WITH_EACH)
	$(BENCH) learning $(WITH_EACH)
	$(BENCH) extras $(WITH_EACH)
	$(BENCH) nests $(WITH_EACH)
	$(BENCH) workers $(BENCH_ARGS)

bench-small: $(VENV)/installed-dev
	$(BENCH) small --flags=-O2 --programs stb_image xxhash enough \
		--contenders predicted tuned $(WITH_EACH)

bench-peers: $(VENV)/installed-dev
	$(BENCH) small $(WITH_EACH)

bench-sharing: $(VENV)/installed-dev
	$(BENCH) sharing $(WITH_EACH)

# The survey names each package's missing build dependencies, and the command that installs them.
bench-survey: $(VENV)/installed-dev
	$(BENCH) survey --programs development held-out $(BENCH_ARGS)
	$(BENCH) survey-speed --programs development held-out $(BENCH_ARGS)
	$(BENCH) wheels $(BENCH_ARGS)
	$(BENCH) bare $(BENCH_ARGS)

# OTHER_RELEASE is the folder that has another release's smartcc.
bench-releases: $(VENV)/installed-dev
	$(BENCH) releases $(WITH_EACH)
	$(BENCH) upgrade $(WITH_EACH)

bench-trust: $(VENV)/installed-dev
	$(BENCH) trust $(BENCH_ARGS)

bench-overhead: $(VENV)/installed-dev
	$(BENCH) overhead $(WITH_EACH)
	$(BENCH) rebuilds $(WITH_EACH)
	$(BENCH) scaling $(WITH_EACH)

# Goes on from what share/starter holds, and replaces the records of another processor. The other
# small programs keep theirs from a Skylake. Those have the padded trials, of which train makes none,
# and for twelve of them what the papers' strategies learn from. The twelve are a seeded random
# sample of the C programs, trained with `--strategy ric --trials 128` for gcc and with
# `--strategy IC.GA.10 --trials 50` for clang.
starter-kd: venv
	$(WITH_GCC) $(STARTER) --trials 30 share/corpus/packages.toml
	$(WITH_GCC) $(STARTER) --trials 30 --programs $(SMALL)
	$(WITH_CLANG) $(STARTER) --trials 18 share/corpus/packages.toml

clean:
	rm -rf $(VENV) build dist smartcc.egg-info

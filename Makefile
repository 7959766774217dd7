PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bounds bench papers

demo: .venv/.installed  ## Solve Acrobot among 64 useless sensors, and show which ones mattered
	$(BIN)/twinsense train Acrobot-v1 --noise 64 --stop-at -100 --out runs/demo --overwrite
	$(BIN)/twinsense inspect runs/demo

test: .venv/.dev  ## Lint, types, layers and tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist worksteal

bounds: .venv/.dev  ## The tests (or TESTS=...) again, with every index in every kernel checked
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --dist worksteal $(TESTS)

bench: .venv/.bench .peers/.installed  ## Measure beside the peers, and rewrite the figures in the docs and README
	$(BIN)/python -m benchmarks
	$(MAKE) demo
	cp runs/demo/relevance.png docs

papers: .venv/.installed  ## Reproduce both papers, and rewrite their results in docs/
	for paper in twin-net sdnn; do \
		$(BIN)/twinsense reproduce $$paper --out runs/$$paper && mkdir -p docs/$$paper && \
		cp runs/$$paper/*.png runs/$$paper/*.md docs/$$paper || exit 1; \
	done
	$(BIN)/twinsense reproduce twin-net --search --out runs/search
	cp runs/search/summary.md docs/twin-net/search.md

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/.bench: .venv/.dev
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

.peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	touch $@

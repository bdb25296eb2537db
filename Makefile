PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: site serve check what-if lint test test-full bench constraints

site: .venv/.site
	$(BIN)/python build.py $(FLAGS)

serve: .venv/.site
	$(BIN)/python build.py serve

check: .venv/.site
	$(BIN)/hanria-site check --strict $(FLAGS)

what-if: .venv/.site
	$(BIN)/python build.py what-if $(FLAGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n auto

# Needs the programs that .ci/run installs.
test-full: .venv/.browser
	$(BIN)/pytest -n auto -m full

bench: .venv/.browser
	$(BIN)/python bench/generator.py
	$(BIN)/python bench/check.py
	$(BIN)/python bench/skill.py
	$(BIN)/python bench/log.py
	$(BIN)/python bench/hook.py
	$(BIN)/python bench/gate.py
	$(BIN)/python bench/console.py
	$(BIN)/python bench/service.py
	$(BIN)/python bench/search.py

constraints: .venv/.site
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --all-extras \
		--no-header --no-annotate --no-emit-package hanria pyproject.toml -o constraints.txt

# Clears a .venv that another Python created.
.venv/.python-$(PYTHON_VERSION):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(PYTHON_VERSION)".split("."))))' || \
		{ echo "This needs Python $(PYTHON_VERSION) or later, and $(PYTHON) is $$($(PYTHON) -V). Run: make PYTHON=python$(PYTHON_VERSION)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	@touch $@

.venv/.site: pyproject.toml constraints.txt .venv/.python-$(PYTHON_VERSION)
	$(INSTALL) -e .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/.test .venv/.browser: .venv/.%: pyproject.toml constraints.txt .venv/.python-$(PYTHON_VERSION)
	$(INSTALL) -e '.[test,$*]'
	@$(BIN)/python -m compileall -q src
	@touch $@

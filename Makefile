# Each target sets up what it needs in .venv, given the Python that .python-version names.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS := $(VENV)/floors
KERNEL_TESTS := tests/compiled tests/text tests/model/test_kernels.py tests/model/test_keywords.py \
	tests/model/test_boilerplate.py tests/analysis/test_coherence.py
# These take long, and use no dependency in a way that the other tests do not.
LONG_TESTS := tests/model/test_learning.py tests/model/test_seeding.py tests/model/test_editors.py \
	tests/model/test_relearning.py tests/compiled/test_caching.py tests/stream/test_truncation.py
SHORT_CASES := not (multi_jobs or resumes_to_the_same_end or unbroken_run or any_text_has_the_same)
# These runs have their own compiled kernels and no pytest cache, so they can run beside `test`.
QUICK := -q -m 'not slow' -p no:cacheprovider

.PHONY: help demo test test-floors test-bounds lint kafka clean

help:
	@echo "make demo         the daemon on local servers (ARGS='FILES' for your own articles)"
	@echo "make test         every test (ARGS are passed to pytest)"
	@echo "make test-floors  the quick tests, with each dependency at its lowest allowed version"
	@echo "make test-bounds  the kernels' tests, with numba's bounds checks"
	@echo "make lint         style, types and the direction of imports"
	@echo "make kafka        Apache Kafka on localhost:9092 until Ctrl-C (needs Java 25 and Maven 3.10)"
	@echo "make clean        remove $(VENV)"

demo: $(VENV)/installed-demo
	$(BIN)/stream-lda demo $(ARGS)

# The kernels are compiled first, so that no test spends its time limit on them. Many tests mostly
# wait for servers, so two run at a time; ARGS=-n0 runs them one by one.
test: export OPENBLAS_NUM_THREADS = 1
test: $(VENV)/installed-dev
	$(BIN)/python -m stream_lda.warm_up
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-floors: export NUMBA_CACHE_DIR = $(abspath $(FLOORS))/kernels
test-floors: $(FLOORS)/installed
	$(FLOORS)/bin/pytest $(QUICK) --hypothesis-profile=brief \
		$(addprefix --ignore=,$(LONG_TESTS)) -k "$(SHORT_CASES)" $(ARGS)

test-bounds: export NUMBA_CACHE_DIR = $(abspath $(VENV))/checked-kernels
test-bounds: $(VENV)/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(QUICK) $(KERNEL_TESTS) $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: $(VENV)/installed-demo
	$(BIN)/python -m tests.servers $(ARGS)

clean:
	rm -rf $(VENV)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo \
		"stream_lda needs Python $(PYTHON_VERSION): install it, or name it with PYTHON=" >&2; false; }
	$(PYTHON) -m venv $(VENV)

$(FLOORS)/installed: pyproject.toml | $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/python -m tests.floors > $(FLOORS)/pins.txt
	$(BIN)/uv pip install --quiet --python $(FLOORS) --constraints $(FLOORS)/pins.txt -e '.[test]'
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	@echo "Installing stream_lda[$*] into $(VENV); the first time takes a minute or two."
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

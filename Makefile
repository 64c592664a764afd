# Each target makes its own virtual environment, and builds again when the core has changed.
PYTHON ?= python3
CORE := pyproject.toml setup.py $(shell find src ngram_fast -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
TEST_EXTRAS ?= test
# It pins an old numpy, but runs on the new one too.
PYCTCDECODE := pyctcdecode==0.5.0 pygtrie

.PHONY: demo test lint bench clean

demo: .venv-demo/installed
	.venv-demo/bin/python examples/state_of_the_union.py

test: .venv-$(TEST_EXTRAS)/installed
	.venv-$(TEST_EXTRAS)/bin/python -m pytest $(ARGS)

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	PATH="$(CURDIR)/.venv-lint/bin:$$PATH" cython-lint $$(find src ngram_fast tests examples benchmarks -name '*.pyx' -o -name '*.pxd')
	.venv-lint/bin/mypy

bench: .venv-bench/installed
	.venv-bench/bin/python -m pytest benchmarks $(ARGS)

.venv-%/installed: $(CORE)
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(if $(filter bench oracles,$*),.venv-$*/bin/python -m pip install --quiet --no-deps $(PYCTCDECODE))
	touch $@

clean:
	rm -rf .venv-* .cache build *.egg-info
	find src -name '*.so' -delete

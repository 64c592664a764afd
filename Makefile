# Each target makes its own virtual environment, and builds again when the core has changed.
PYTHON ?= python3
CORE := pyproject.toml setup.py $(shell find src ngram_fast -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
EXTENSIONS := $(subst /,.,$(patsubst src/%.pyx,%,$(shell find src -name '*.pyx')))
TEST_EXTRAS ?= test
LINT_EXTRAS ?= lint
DOCS_EXTRAS ?= docs
# It pins an old numpy, but runs on the new one too.
PYCTCDECODE := pyctcdecode==0.5.0 pygtrie

tests_named = $(foreach name,$(1),$(or $(wildcard tests/*/test_$(name).py),$(error there is no test_$(name).py)))

# What `make sanitize` runs: the tests that reach the most of the core for their time.
CORE_TESTS := $(call tests_named,against_reference arpa_import damage decoder decoder_models \
	decoder_phrases decoder_streams embedding forged_stores fuzz kenlm_binaries lifetime mixtures \
	model_file pyctcdecode_search sharing shrinking suffix_links text_inputs trie vocabulary_options)
TOO_SLOW := penn or real_text or samples_fit or cutoffs or larger_corpus or same_transcripts or misses_no_byte \
	or (high_orders and not kneser) or (committed_words and labels0)
# What `make lowest` runs: between them, these tests call every dependency.
DEPENDENCY_TESTS := $(call tests_named,cluster command_line compressed_inputs documents \
	model_file pieces ranking tables)
# Old releases warn about their use of one another.
OLD_WARNINGS := -W ignore::DeprecationWarning
TEST_PYTHON ?= .venv-$(TEST_EXTRAS)/bin/python
# Python is not built with the sanitizer, so it is preloaded, with C++ for marisa's exceptions.
# Subprocesses inherit all this. Pytest's usual capture would swallow the sanitizer's report.
SANITIZED = LD_PRELOAD="$(shell $(CC) -print-file-name=libasan.so) $(shell $(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:allocator_may_return_null=1:malloc_context_size=3:quarantine_size_mb=32 \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 PYTHONMALLOC=malloc \
	PYTHONPATH="$(CURDIR):$(CURDIR)/build/checked/lib" NGRAM_FAST_CHECKS=1 \
	$(TEST_PYTHON) -m pytest --capture=sys -p no:cacheprovider --durations=5

.PHONY: demo docs test lowest sanitize fuzz lint package bench clean

demo: .venv-demo/installed
	.venv-demo/bin/python examples/state_of_the_union.py

# The site goes to build/site. Any warning, such as a broken link, is an error.
docs: .venv-$(DOCS_EXTRAS)/installed
	.venv-$(DOCS_EXTRAS)/bin/mkdocs build --strict

test: .venv-$(TEST_EXTRAS)/installed
	.venv-$(TEST_EXTRAS)/bin/python -m pytest $(ARGS)

# It runs on the core that the usual tests' environment has built.
lowest: .venv-$(TEST_EXTRAS)/installed .venv-lowest/pinned
	PYTHONPATH="$(CURDIR):$(CURDIR)/src" NGRAM_FAST_EXAMPLES=10 .venv-lowest/bin/python -m pytest -p no:cacheprovider \
	$(OLD_WARNINGS) $(or $(ARGS),$(DEPENDENCY_TESTS) -k 'not reworking_verbs')

.venv-lowest/pinned: pyproject.toml .ci/lowest-versions
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) .ci/lowest-versions >.venv-lowest/requirements.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	--requirement .venv-lowest/requirements.txt hypothesis pytest treebank==0.0.0
	touch $@

sanitize: build/checked/built
	NGRAM_FAST_EXAMPLES=$${NGRAM_FAST_EXAMPLES:-10} NGRAM_FAST_TRIALS=$${NGRAM_FAST_TRIALS:-360} NGRAM_FAST_DATA=none \
	$(SANITIZED) $(or $(ARGS),$(CORE_TESTS) -k 'not ($(TOO_SLOW))')

# Some minutes of fresh cases. The header of the run shows its seed.
fuzz: build/checked/built
	NGRAM_FAST_SEED=$${NGRAM_FAST_SEED:-$$(date +%s)} NGRAM_FAST_EXAMPLES=$${NGRAM_FAST_EXAMPLES:-1000} \
	$(SANITIZED) tests/package/test_fuzz.py tests/store/test_forged_stores.py $(ARGS)

# A second copy of the core, which leaves the one in src alone.
build/checked/built: $(CORE) $(shell find src -name '*.py') $(if $(filter file,$(origin TEST_PYTHON)),.venv-$(TEST_EXTRAS)/installed)
	NGRAM_FAST_CHECKS=1 $(TEST_PYTHON) setup.py --quiet build --build-lib build/checked/lib
	touch $@

lint: .venv-$(LINT_EXTRAS)/installed
	.venv-$(LINT_EXTRAS)/bin/ruff check .
	.venv-$(LINT_EXTRAS)/bin/ruff format --check .
	PATH="$(CURDIR)/.venv-$(LINT_EXTRAS)/bin:$$PATH" cython-lint $$(find src ngram_fast tests examples benchmarks -name '*.pyx' -o -name '*.pxd')
	.venv-$(LINT_EXTRAS)/bin/mypy
	PYTHONPATH=.:src .venv-$(LINT_EXTRAS)/bin/lint-imports --no-cache
	MYPYPATH=src .venv-$(LINT_EXTRAS)/bin/python -m mypy.stubtest $(EXTENSIONS) \
	--mypy-config-file pyproject.toml --allowlist .ci/stubtest-allowlist

package:
	.ci/package $(PYTHON) $(ROUTE)

bench: .venv-bench/installed
	.venv-bench/bin/python -m pytest $(or $(FILES),benchmarks) --write-page $(ARGS)

.venv-%/installed: $(CORE)
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(if $(filter bench ci oracles,$*),.venv-$*/bin/python -m pip install --quiet --no-deps $(PYCTCDECODE))
	touch $@

clean:
	rm -rf .venv-* .cache build *.egg-info
	find src -name '*.so' -delete

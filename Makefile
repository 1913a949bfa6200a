# The everyday commands. CMake does the building; CMakePresets.json has its settings.
PYTHON ?= python3
JOBS ?= $(shell nproc)

# tools/setup.sh writes this. It runs $(PYTHON), or a virtual environment if that lacks packages.
PY = build/run-python
WITH_PACKAGE = PYTHONPATH=$(CURDIR)/build/test/python
SETUP = PYTHON=$(PYTHON) tools/setup.sh

.PHONY: demo test test-install wheel bench sanitize stress lint abi digests clean test-build

demo:
	@$(SETUP) demo
	cmake --preset demo --log-level=NOTICE
	cmake --build build/demo -j $(JOBS) --target little_model gpt2 isobit_cli
	build/demo/little_model

test-build:
	cmake --preset test --log-level=NOTICE \
		-DPython_EXECUTABLE="$$($(PY) -c 'import sys; print(sys.executable)')"
	cmake --build build/test -j $(JOBS)

test:
	@$(SETUP) test
	@$(MAKE) --no-print-directory test-build
	ctest --preset test -j $(JOBS)
	@grep -h '^skipped' build/test/Testing/Temporary/LastTest.log | sort -u
	$(WITH_PACKAGE) $(PY) -m pytest

test-install:
	@$(SETUP) test-install
	$(PY) -m pytest tests/install

wheel:
	@$(SETUP) wheel
	tools/wheel.sh
	$(PY) -m pytest tests/install/test_manylinux.py

bench:
	@$(SETUP) bench
	@$(MAKE) --no-print-directory test-build
	$(WITH_PACKAGE) $(PY) -m bench $(ARGS)

sanitize:
	cmake --preset sanitize --log-level=NOTICE
	cmake --build build/sanitize -j $(JOBS)
	ctest --preset sanitize -j $(JOBS)

stress:
	@$(SETUP) stress
	cmake --preset stress --log-level=NOTICE
	cmake --build build/stress -j $(JOBS) --target stress
	ctest --preset stress -j $(JOBS)

lint:
	@$(SETUP) lint
	@$(MAKE) --no-print-directory test-build
	tools/abi.sh check
	tools/lint.sh

abi:
	@$(SETUP) abi
	tools/abi.sh record

digests:
	@$(SETUP) test
	@$(MAKE) --no-print-directory test-build
	$(WITH_PACKAGE) $(PY) tests/python/digests.py

clean:
	rm -rf build

"""What CMake built and found."""

import json
import os
from pathlib import Path

import pytest

if "ISOBIT_TEST_BUILD" not in os.environ:
    pytest.skip("run these with `ctest --preset test -R amd`", allow_module_level=True)
_found = json.loads(Path(os.environ["ISOBIT_TEST_BUILD"]).read_text())

LIBRARY, DRIVER, STANDIN = _found["library"], _found["driver"], _found["standin"]
OBJDUMP, READELF = _found["objdump"], _found["readelf"]
COMPILE, TARGETS = _found["compile"].split(";"), _found["targets"].split(";")

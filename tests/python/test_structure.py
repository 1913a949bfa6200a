"""tools/check_structure.py finds each fault that is planted in a small tree."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_structure.py"

SOUND = {
    "src/runtime/status.h": "#include <stdio.h>",
    "src/lanes/scalar.h": '#include "runtime/status.h"',
    "src/cpu/pool.h": '#include "lanes/scalar.h"',
    "src/gpu/launch.h": "",
    "src/ops/list.h": "#define ISO_FAMILIES(X) X(copy) X(scan)",
    "src/ops/copy/copy.h": '#include "plan.h"',
    "src/ops/copy/plan.h": '#include "cpu/pool.h"\n#include "gpu/launch.h"',
    "src/ops/rows.h": '#include "gpu/launch.h"',
    "src/ops/scan/gpu/scan.cu": '#include "ops/copy/copy.h"\n#include "ops/rows.h"',
    "src/prepare.c": '#include "ops/copy/plan.h"\nvoid b(void);\nvoid (*table)(void) = b;',
    "src/runtime/a.c": "extern void (*table)(void);\nvoid a(void) { table(); }",
    "src/cpu/b.c": "void a(void);\nvoid b(void) { a(); }",
    "cli/c.c": "void b(void);\nvoid c(void) { b(); }",
}


def check(root, files):
    entries = []
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    for source in root.rglob("*.c"):
        command = f"cc -Isrc -o {source.stem}.o -c {source.relative_to(root)}"
        subprocess.run(command.split(), cwd=root, check=True)
        entries.append({"directory": str(root), "command": command, "file": str(source)})
    (root / "compile_commands.json").write_text(json.dumps(entries))
    done = subprocess.run([sys.executable, CHECK, root, "--root", root], capture_output=True)
    return done.returncode, done.stderr.decode()


def test_a_sound_tree_passes_though_a_table_closes_a_circle(tmp_path):
    assert check(tmp_path, SOUND) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("src/runtime/new.h", '#include "lanes/scalar.h"', "new.h may not include lanes/"),
        ("src/gpu/new.h", '#include "../cpu/pool.h"', "new.h may not include ../cpu/"),
        ("src/cpu/new.h", "#  include <gpu/launch.h>", "new.h may not include gpu/"),
        ("src/cpu/new.h", '#include "ops/copy/copy.h"', "new.h may not include ops/"),
        ("src/blas/new.h", '#include "ops/copy/plan.h"', "new.h may not include ops/"),
        ("src/ops/scan/new.h", '#include "ops/list.h"', "new.h may not include ops/"),
        ("src/cpu/new.h", '#include "../../cli/c.c"', "outside src/"),
        ("src/misc/new.h", "", "is in no layer"),
        ("src/ops/sort/new.h", "", "the folders are ['copy', 'scan', 'sort']"),
        ("src/ops/list.h", "X(copy) X(scan) X(sort)", "names ['copy', 'scan', 'sort']"),
        ("src/blas/scan.cu", "", "2 files are called scan.cu"),
        ("src/runtime/a.c", "void c(void);\nvoid a(void) { c(); }", "calls c in cli/c.c"),
    ],
)
def test_a_fault_is_named(tmp_path, name, text, words):
    status, output = check(tmp_path, SOUND | {name: text})
    assert status == 1
    assert words in output
    assert output.count("\n") == 1

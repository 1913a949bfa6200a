"""Runs the snippets of the README and the docs. Those of one page and language are one program."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isobit
import reference

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def snippets(name, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text(), re.DOTALL))


def run_python(code):
    for framework in ("torch", "jax"):
        if f"import {framework}" in code:
            pytest.importorskip(framework)
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def run_c(statements, folder):
    """As the body of main, which fails if a call to the library did."""
    headers = "".join(f"#include <{name}.h>\n" for name in ("assert", "stdio", "isobit/isobit"))
    source = f"{headers}int main(void) {{\n{statements}\nreturn *iso_last_error();\n}}\n"
    library = Path(isobit.__file__).parents[2] / "libisobit.so.0"
    command = ["cc", "-Wall", "-Werror", f"-I{ROOT}/include", "-xc", "-", "-xnone", library]
    command += [f"-Wl,-rpath,{library.parent}", "-o", folder / "program"]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.check_output([folder / "program"], text=True)


@pytest.mark.parametrize("name", [p.name for p in ROOT.glob("docs/*.md") if snippets(p, "python")])
def test_python_runs(name):
    run_python(snippets(f"docs/{name}", "python"))


def test_the_readme_prints_one_number_from_both_languages(tmp_path):
    want = reference.cumsum(isobit.Generator(42).normal(4096))[-1]
    assert float(run_python(snippets("README.md", "python"))) == want
    assert float(run_c(snippets("README.md", "c"), tmp_path)) == want


def test_the_c_for_moving_runs(tmp_path):
    run_c(snippets("docs/moving.md", "c"), tmp_path)


def test_cumsums_definition_gives_its_bits(tmp_path):
    x = np.random.default_rng(0).random(100, np.float32)
    start = f"int n = 100; float y[] = {{{', '.join(float(value).hex() for value in x)}}};"
    end = 'for (int i = 0; i < n; i++) printf("%a ", y[i]);'
    text = run_c(start + snippets("docs/cumsum.md", "c") + end, tmp_path)
    assert [float.fromhex(word) for word in text.split()] == isobit.cumsum(x).tolist()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall("^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]

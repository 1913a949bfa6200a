"""Holds each line of tests/digests.txt to a reference, so that no digest pins a wrong result."""

import re

import numpy as np
import pytest

import digests
import functions

TEXT = digests.FILE.read_text()


@pytest.mark.parametrize("line", digests.cases(TEXT))
def test_digest_is_that_of_a_right_result(line):
    assert line.split()[-1] == digests.right_digest(line)


def test_each_listed_function_has_digests_for_each_float_dtype():
    assert "add" in digests.ELEMENTWISE
    assert "sum" in digests.REDUCTIONS
    assert digests.missing_cases(TEXT) == [], "run `make digests`"


def test_each_public_operator_has_a_row_in_the_table_and_digests():
    """An operator is a function, outside BLAS, that takes a stream and then a tensor."""
    headers = "".join(path.read_text() for path in (digests.ROOT / "include/isobit").iterdir())
    names = re.findall(
        r"iso_(\w+)\(iso_stream \*\w+,\s+const iso_(?:tensor|\w+_gradients) \*", headers
    )
    names = {name for name in names if not re.match("blas_|.*_workspace_size$", name)}
    # These have the bits of sum and cumsum, and the C tests hold them to that.
    names -= {"partial_finish", "cumsum_resume"}
    rows = re.findall(r"^ +ROW\((\w+)", (digests.ROOT / "cli/operators.c").read_text(), re.M)
    assert names == {*rows, *digests.ELEMENTWISE, *digests.REDUCTIONS}
    with_digests = {re.sub(r".*\.", "random_", line.split()[0]) for line in digests.cases(TEXT)}
    # A keyed row is a philox draw, and the C tests hold it to that.
    assert {name for name in names if not name.startswith("random_keyed_")} == with_digests


def test_make_digests_adds_what_is_missing_and_changes_no_other_line():
    wrong = "cumsum int8 1 5 0 1 0 0123456789abcdef\n"
    kept = wrong + re.sub(r"(?m)^add float32 .*\n", "", TEXT)
    text = digests.completed(kept)
    assert text.startswith(kept)
    assert text[len(kept) :].startswith("add float32 1 10007 ")
    assert text[len(kept) :] in TEXT


def test_a_function_with_a_bound_is_held_to_it(monkeypatch):
    line = "add float32 1 999 0 0 0 ?"
    want = digests.right_digest(line)
    bound = {"float32": 0.501}
    monkeypatch.setitem(functions.ELEMENTWISE, "add", (lambda a, b: a + np.longdouble(b), bound))
    assert digests.right_digest(line) == want
    bound["float32"] = 0.4
    with pytest.raises(AssertionError):
        digests.right_digest(line)

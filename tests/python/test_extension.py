"""The extension's stub, and its one way into the library."""

import ast
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import isobit
from isobit import _core


def stub_names(file):
    statements = ast.parse((Path(isobit.__file__).parent / file).read_text()).body
    names = [s.name for s in statements if isinstance(s, ast.FunctionDef | ast.ClassDef)]
    names += [s.target.id for s in statements if isinstance(s, ast.AnnAssign)]
    return {name for name in names if not name.startswith("_")}


def test_the_stub_has_each_name_of_the_module():
    listed = {*_core.elementwise, *_core.reductions}
    assert stub_names("_core.pyi") == {name for name in dir(_core) if name[0] != "_"} - listed
    assert stub_names("_listed.pyi") == listed


def operands_made(call):
    """How often a call takes the slower way, which makes an operand in Python."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return names.count("operand")


def test_ordinary_numpy_arrays_are_read_in_c():
    x = np.ones((3, 3), np.float32)
    for each in (x.T, np.broadcast_to(x[0], (2, 3)), x > 0, x.astype(ml_dtypes.bfloat16)):
        assert operands_made(lambda each=each: isobit.cumsum(each)) == 0
    assert operands_made(lambda: isobit.cumsum(x, dtype="float64")) == 0
    assert operands_made(lambda: isobit.sum(isobit.add(x, 1), (0, 1))) == 0
    assert operands_made(lambda: isobit.matmul(x[None], x[0])) == 0
    assert operands_made(lambda: isobit.keyed.bits((1, 4), keys=np.array([1]))) == 0
    assert operands_made(lambda: isobit.cumsum(x.astype(">f4"))) == 1


def test_a_parameter_is_read_in_c(home):
    if not hasattr(home.torch and home.torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("needs a tensor of PyTorch 2.10")
    weight = home.torch.nn.Parameter(home.put([1, 2]))
    with home.torch.no_grad():
        assert type(isobit.cumsum(weight)) is home.torch.Tensor
        assert operands_made(lambda: isobit.cumsum(weight, out=weight)) == 0
    assert weight.tolist() == [1, 3]


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_no_call_keeps_or_loses_a_reference(dtype):
    x, out, axis = np.ones(3, dtype), np.ones(3, np.float32), np.int64(0)
    before = [sys.getrefcount(each) for each in (x, out, axis)]
    new = isobit.cumsum(x, axis)
    isobit.cumsum(x, axis, out=out)
    for wrong in ({"reverse": 2}, {"dtype": "f8"}):
        with pytest.raises(TypeError):
            isobit.cumsum(x, axis, out=out, **wrong)
    with pytest.raises(ValueError, match="axis is 1"):
        isobit.cumsum(x, 1, out=out)
    assert [sys.getrefcount(each) for each in (x, out, axis)] == before
    fresh = np.ones(3)
    assert sys.getrefcount(new) == sys.getrefcount(fresh)

"""Runs the samples of PyTorch's own OpInfo tests through reproducible(), with their gradients.

A float32 result must be close to PyTorch's in float64, and an int64 one equal to PyTorch's. Each
result must have PyTorch's dtype and shape. With --device, it must also have the CPU's bits there,
in bfloat16 too. Importing the samples changes PyTorch's settings, so this is a program of its own.
"""

import argparse
import itertools
import sys
import warnings
from collections import defaultdict

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

import isobit.torch

# Their values are left unset, or are drawn, or show the memory around a view.
UNSET = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
UNSET |= {"resize_", "resize_as_", "as_strided.partial_views"}
# Of equal values, PyTorch may choose any.
TIED = {"topk", "kthvalue", "median", "masked.median"}
DRAWN = ("rand", "normal", "uniform", "bernoulli", "multinomial", "exponential", "geometric")
DRAWN += ("dropout", "cauchy", "poisson", "rrelu", "multi_head_attention")


def moved(value, device, dtype=None):
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return device
    if isinstance(value, torch.dtype) and value == torch.float32:
        return dtype or value
    if not isinstance(value, torch.Tensor):
        return value
    kind = dtype if value.dtype == torch.float32 else None
    return value.detach().to(device, kind, copy=True).requires_grad_(value.requires_grad)


def results(op, sample, device, dtype=None):
    """The operator's tensors, and then the gradients of a weighted sum of them."""
    given = (sample.input, sample.args, sample.kwargs)
    x, args, kwargs = tree_map(lambda value: moved(value, device, dtype), given)
    if op.name == "tensor_split":
        args = sample.args  # its indices must be on the CPU
    torch.manual_seed(0)
    outputs = [y for y in tree_leaves(op(x, *args, **kwargs)) if isinstance(y, torch.Tensor)]
    inputs = [t for t in tree_leaves((x, args, kwargs)) if getattr(t, "requires_grad", False)]
    tracked = [y for y in outputs if y.requires_grad]
    if inputs and tracked:
        weights = [(torch.arange(y.numel()) % 7 - 2).view(y.shape).to(y) for y in tracked]
        outputs += torch.autograd.grad(tracked, inputs, weights, materialize_grads=True)
    return [y.detach().cpu() for y in outputs]


def bits(x):
    return x.new_empty(x.numel()).copy_(x.flatten()).view(torch.uint8)


def is_close(ours, theirs, exact):
    """PyTorch's own float32 result will do where the operator jumps, or is ill-conditioned."""
    if not ours.is_floating_point():
        return torch.equal(ours, exact) or torch.equal(ours, theirs)
    size = exact.nan_to_num(0, 0, 0).abs().max().item() if exact.numel() else 0
    near = [
        torch.isclose(ours.double(), each.double(), 2e-5, 2e-5 * max(size, 1), equal_nan=True)
        for each in (exact, theirs)
    ]
    return bool((near[0] | near[1]).all())


@torch.no_grad()
def other_forms_agree(op, sample):
    """The in-place and out= forms must write what the operator gives."""

    def call(function, **out):
        given = (sample.input, sample.args, sample.kwargs)
        x, args, kwargs = tree_map(lambda value: moved(value, "cpu"), given)
        torch.manual_seed(42)  # as OpInfo seeds the operators that draw
        return x, function(x, *args, **kwargs, **out)

    x, want = call(op)
    if not isinstance(want, torch.Tensor):
        return True
    written = []
    if op.inplace_variant and (want.shape, want.dtype) == (x.shape, x.dtype):
        written.append(call(op.inplace_variant)[0])
    if op.supports_out:
        written.append(want.new_zeros(want.shape))
        call(op, out=written[-1])
    return all(torch.equal(bits(y), bits(want)) for y in written)


def fault(op, name, sample, dtype, device):
    try:
        theirs = results(op, sample, "cpu")
        exact = results(op, sample, "cpu", torch.float64) if dtype == torch.float32 else theirs
    except (AssertionError, RuntimeError, TypeError):
        return None  # PyTorch cannot run this sample either
    with isobit.torch.reproducible():
        ours = results(op, sample, "cpu")
        other = results(op, sample, device) if device != "cpu" else ours
    if name.endswith(("native_batch_norm", "native_batch_norm_legit", "native_layer_norm")):
        theirs[1:3] = [y.float() for y in theirs[1:3]]  # as a GPU saves the statistics
    if [(y.dtype, y.shape) for y in ours] != [(y.dtype, y.shape) for y in theirs]:
        return "another dtype or shape"
    if name in UNSET:
        return None
    with isobit.torch.reproducible():
        if dtype != torch.bfloat16 and not other_forms_agree(op, sample):
            return "other bits in place, or with out="
    if not all(torch.equal(bits(a), bits(b)) for a, b in zip(ours, other, strict=True)):
        return f"other bits on {device}"
    is_drawn = any(word in name for word in DRAWN) and "normalize" not in name
    if name in TIED and dtype == torch.int64:
        return None if torch.equal(ours[0], theirs[0]) else "inaccurate"
    if is_drawn or sample.kwargs.get("dropout_p") or dtype == torch.bfloat16:
        return None
    return None if all(map(is_close, ours, theirs, exact)) else "inaccurate"


def outcome(op, name, device, most):
    for dtype in (torch.float32, torch.int64, torch.bfloat16):
        if not all(op.supports_dtype(dtype, kind) for kind in {"cpu", device.split(":")[0]}):
            continue
        tracks = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        torch.manual_seed(0)
        samples = op.sample_inputs("cpu", dtype, requires_grad=tracks and dtype.is_floating_point)
        for number, sample in enumerate(itertools.islice(samples, most)):
            eps = sample.args[-1] if name == "native_layer_norm" else sample.kwargs.get("eps", 0)
            if "_norm" in name and eps < 0:
                continue  # isobit takes no negative eps
            try:
                found = fault(op, name, sample, dtype, device)
            except isobit.torch.NotReproducibleError as error:
                return "refused", str(error).split()[0]
            except Exception as error:
                found = f"{type(error).__name__}: {error}"[:300]
            if found:
                return "wrong", f"{dtype}, sample {number}: {found}"
    return "covered", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these operators")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--samples", type=int, help="at most this many for each dtype")
    parser.add_argument("--verbose", action="store_true", help="say what each refused one lacks")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = defaultdict(list)
    for op in op_db:
        name = ".".join(filter(None, (op.name, op.variant_test_name)))
        is_real = any(op.supports_dtype(dtype, "cpu") for dtype in (torch.float32, torch.int64))
        if is_real and "jiterator" not in name and name in (options.names or [name]):
            kind, detail = outcome(op, name, options.device, options.samples)
            found[kind].append(name)
            if kind == "wrong" or (kind == "refused" and options.verbose):
                print(f"{kind}: {name}: {detail}", flush=True)
    print(", ".join(f"{len(found[kind])} {kind}" for kind in ("covered", "refused", "wrong")))
    return bool(found["wrong"])


if __name__ == "__main__":
    sys.exit(main())

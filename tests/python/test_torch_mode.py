"""isobit.torch.reproducible(): switching it, its strictness, its random values and its trace."""

import inspect
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import isobit
import reference

torch = pytest.importorskip("torch")
F = torch.nn.functional

from torch._decomp import decomposition_table  # noqa: E402

from isobit.torch import NotReproducibleError, missing_operators, reproducible  # noqa: E402
from isobit.torch._mode import table  # noqa: E402
from isobit.torch._mode.operators.random import next_key  # noqa: E402

HERE = Path(__file__).parent


@pytest.fixture
def device(torch_device):
    return torch_device


def values(*shape, seed=0, dtype=torch.float32):
    return torch.from_numpy(isobit.Generator(seed).normal(shape)).to(dtype)


def same(a, b):
    a, b = (x.detach().cpu().contiguous() for x in (a, b))
    return (a.dtype, a.shape) == (b.dtype, b.shape) and torch.equal(
        a.flatten().view(torch.uint8), b.flatten().view(torch.uint8)
    )


def is_inside():
    try:
        torch.ones(1).lgamma()
    except NotReproducibleError:
        return True
    return False


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


# ---- Switching


def test_it_nests_and_leaves_no_setting_behind():
    def settings():
        return (
            torch._C._dispatch_tls_local_include_set(),
            torch._C._dispatch_tls_local_exclude_set(),
            torch._C._is_multithreading_enabled(),
            torch.get_autocast_dtype("cuda"),
            torch.backends.mha.get_fastpath_enabled(),
            torch.set_autocast_enabled,
        )

    before, mode = settings(), reproducible()
    with mode:
        with pytest.raises(ZeroDivisionError), mode, torch.autocast("cpu"):
            _ = 1 / 0
        assert is_inside()
        assert not in_thread(is_inside)
    assert not is_inside()
    assert settings() == before


def test_as_a_decorator():
    @reproducible()
    def answers():
        yield is_inside()
        yield is_inside()

    assert reproducible()(is_inside)()
    assert [(inside, is_inside()) for inside in answers()] == [(True, False)] * 2


def test_for_the_process():
    mode = reproducible().enable()
    try:
        assert is_inside()
        assert in_thread(is_inside)
    finally:
        mode.disable()
    assert not is_inside()
    assert not in_thread(is_inside)
    with pytest.raises(RuntimeError, match="has not enabled"):
        mode.disable()


def test_a_process_may_end_inside_it():
    program = """if True:
        import threading, torch, isobit.torch
        isobit.torch.reproducible().enable()
        threading.Thread(target=lambda: print(torch.ones(2).sum().item())).start()
        torch.ones(1).lgamma()"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "2.0\n")
    assert "aten::lgamma cannot run" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"order": "fast"}, ValueError, "order is 'fast'"),
        ({"parts": 3}, ValueError, "power of two"),
        ({"parts": 0}, ValueError, "parts is 0"),
        ({"order": is_inside}, TypeError, "parentheses"),
    ],
)
def test_bad_options(arguments, error, text):
    with pytest.raises(error, match=text):
        reproducible(**arguments)


# ---- Strictness


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: x.lgamma(), "aten::lgamma"),
        (lambda x: x.lgamma_(), "aten::lgamma_"),
        (lambda x: torch._foreach_lgamma([x]), "aten::lgamma"),
        (lambda x: torch.linalg.inv(x), "aten::linalg_inv_ex"),
        (lambda x: torch.kaiser_window(4, device=x.device), "aten::kaiser_window"),
        (lambda x: x.cauchy_(), "aten::cauchy_"),
        (lambda x: x.to_sparse(), "aten::_to_sparse"),
        (lambda x: x.to(torch.complex64).exp(), "aten::exp .*complex64"),
        (lambda x: x.to(torch.float8_e4m3fn), "aten::copy_ .*float8_e4m3fn"),
    ],
)
def test_it_refuses_by_name(device, call, name):
    with reproducible(), pytest.raises(NotReproducibleError, match=name):
        call(torch.eye(2, device=device))


def test_it_refuses_sparse_tensors_and_foreign_kernels():
    library = torch.library.Library("isobit_test", "DEF")
    library.define("foreign(Tensor x) -> Tensor")
    library.impl("foreign", torch.clone, "CPU")
    sparse = torch.eye(2).to_sparse()
    with reproducible():
        with pytest.raises(NotReproducibleError, match=r"aten::mm .*dense"):
            sparse @ torch.eye(2)
        with pytest.raises(NotReproducibleError, match="isobit_test::foreign"):
            torch.ops.isobit_test.foreign(torch.eye(2))


@pytest.mark.parametrize("threaded", [False, True])
def test_it_covers_the_backward_pass(device, threaded):
    y = torch.ones(2, device=device, requires_grad=True).lgamma().sum()
    with reproducible(), torch.autograd.set_multithreading_enabled(threaded):
        assert list(missing_operators(y.backward, retain_graph=True)) == [
            "aten::digamma: isobit has no kernel for it"
        ]
        with pytest.raises(NotReproducibleError, match="aten::digamma"):
            y.backward()


def test_one_run_lists_all_that_is_missing():
    def program(x, scale):
        assert x.lgamma().lgamma_().digamma().digamma().isfinite().all()
        assert (x.to_sparse() @ x * scale).equal(torch.full((2, 2), 64.0))

    missing = missing_operators(program, torch.full((2, 2), 4.0), scale=2)
    counts = {key.split(": ")[0].removeprefix("aten::"): n for key, n in missing.items()}
    assert counts == {"lgamma": 1, "lgamma_": 1, "digamma": 2, "_to_sparse": 1, "mm": 1}
    assert not is_inside()


def test_each_row_names_an_operator():
    """Those that this PyTorch is too old for are passed over, so a slip would not show."""
    if torch.__version__ < "2.16":
        pytest.skip("the table has operators of PyTorch 2.16")
    names = set(torch._C._dispatch_get_all_op_names())
    names |= {name.partition(".")[0] for name in names} | {f"{name}.default" for name in names}
    names |= {name.removesuffix("_") for name in names}
    assert {name for name in (*table.ROWS, *table.WHOLE) if name.startswith("aten::")} <= names


def test_no_decomposition_asks_for_the_device():
    def branches(function):
        text = inspect.getsource(inspect.unwrap(function))
        return bool(re.search(r"device\.type|is_cuda|is_cpu", text))

    names = {name for name, row in table.ROWS.items() if row is table.Route.DECOMPOSED}
    found = {op: f for op, f in decomposition_table.items() if op.name().split(".")[0] in names}
    assert len(found) >= len(names)
    assert not " ".join(str(op) for op, function in found.items() if branches(function))


def test_compiled_code_keeps_the_bits():
    def backend(graph, inputs):
        return lambda x: (x,)

    x, function = values(1000), torch.compile(lambda x: x.exp().cumsum(0), backend=backend)
    assert same(function(x), x)
    with reproducible():
        assert same(function(x), isobit.cumsum(isobit.exp(x)))
    assert same(function(x), x)


# ---- Operators


def test_opinfo_samples():
    pytest.importorskip("expecttest")
    command = [sys.executable, HERE / "opinfo.py", "--samples", "2"]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    assert text.endswith(" 0 wrong\n"), text
    assert int(text.split()[0]) >= 480


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_layers_have_isobits_bits_in_each_grad_mode(device, mode, dtype):
    x = values(5, 3, 300, dtype=dtype).transpose(0, 1)
    w, b, scale = values(7, 300, dtype=dtype), values(7, dtype=dtype), values(300, dtype=dtype)
    order = "fma" if dtype == torch.float32 else "tensor-core"
    want = [isobit.matmul(x, w.T, bias=b, order=order), isobit.softmax(x)]
    want += [isobit.layer_norm(x, scale, scale), isobit.rms_norm(x, scale), isobit.gelu(x)]
    x, w, b, scale = (t.to(device).requires_grad_() for t in (x, w, b, scale))
    with reproducible(), mode():
        got = [F.linear(x, w, b), x.softmax(-1), F.layer_norm(x, [300], scale, scale)]
        got += [F.rms_norm(x, [300], scale, 1e-6), F.gelu(x)]
    assert all(map(same, got, want))


def test_each_form_of_a_product_has_one_order(device):
    a, b = values(4, 600), values(600, 3, seed=1)
    want = torch.from_numpy(reference.matmul(a.numpy(), b.numpy()))
    a, b = a.to(device), b.to(device)
    with reproducible():
        got = [a @ b, torch.mm(a, b, out=a.new_empty(0)), torch.einsum("ik,kj", a, b)]
        got += [torch.stack([a.mv(column) for column in b.T], 1), (a[None] @ b[None])[0]]
        got += [a.new_zeros(4, 3).addmm_(a, b), F.conv1d(a[..., None], b.T[..., None])[..., 0]]
        assert same(a[0].dot(b[:, 0]), want[0, 0])
    assert all(same(each, want) for each in got)


def test_order_and_parts(device):
    x, w, dy = (
        values(*shape, dtype=torch.bfloat16) for shape in [(64, 512), (512, 512), (64, 512)]
    )
    for order, parts in [("fma", 1), ("tensor-core", 4), ("fma", 1024)]:
        options = {"order": order, "parts": parts if parts < 512 else 1}
        want = isobit.matmul(x, w.T, **options), isobit.matmul(dy, w, **options)
        want += (isobit.matmul(dy.T, x, order=order),)
        inputs = [t.to(device).clone().requires_grad_() for t in (x, w)]
        with reproducible(order, parts):
            y = F.linear(*inputs)
            assert all(map(same, (y, *torch.autograd.grad(y, inputs, dy.to(device))), want))


def test_in_place_and_out_forms(device):
    with reproducible():
        x = torch.arange(6.0, device=device).view(3, 2)
        version = x._version
        x[:, 0] += x[:, 1]  # the two views are interleaved
        assert x.tolist() == [[1, 1], [5, 3], [9, 5]]
        assert x._version == version + 2
        assert torch.sum(x, 0, out=x.new_empty(0, dtype=torch.float64)).tolist() == [15, 9]
        with pytest.raises(RuntimeError, match="cannot be cast"):
            x.long().mul_(0.5)
        with pytest.raises(RuntimeError, match=r"aten::add_.*shape"):
            x[0].add_(x)
        assert x.tolist() == [[1, 1], [5, 3], [9, 5]]


@pytest.mark.parametrize(
    ("shape", "size", "options"),
    [
        ((2, 4, 5, 6), (1, 1), {"groups": 2}),
        ((2, 4, 5, 6), (1, 1), {"stride": 2}),
        ((2, 4, 5, 6), (1, 1), {"padding": 1}),
        ((0, 4, 5, 6), (1, 1), {}),
        ((2, 4, 7), (3,), {"dilation": 2, "groups": 2}),
        ((2, 4, 3, 4, 5), (2, 3, 2), {"padding": 1, "stride": (1, 2, 1)}),
    ],
)
@pytest.mark.parametrize("channels_last", [False, True])
def test_convolutions_of_small_integers_are_exact(device, shape, size, options, channels_last):
    def results(x, weight):
        x = x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x
        inputs = x.requires_grad_(), weight.requires_grad_()
        y = getattr(F, f"conv{len(size)}d")(*inputs, **options)
        return y, *torch.autograd.grad(y, inputs, y.detach() % 3 - 1)

    x, weight = (
        values(*each).round().clamp(-1, 1)
        for each in (shape, (6, 4 // options.get("groups", 1), *size))
    )
    expected = results(x.double(), weight.double())
    with reproducible():
        found = results(x.to(device, torch.bfloat16), weight.to(device, torch.bfloat16))
    for ours, theirs in zip(found, expected, strict=True):
        assert torch.equal(ours.cpu().double(), theirs)


def test_batch_norm_checks_the_number_of_channels():
    x, one, three = values(2, 3, 4).bfloat16(), torch.ones(1), torch.ones(3)
    with reproducible(), pytest.raises(RuntimeError, match="3 elements"):
        torch.native_batch_norm(x, None, None, one, three, False, 0.1, 1e-5)


def test_unaligned_weights_as_safetensors_maps_them():
    def step(weight):
        optimizer = torch.optim.AdamW([weight.requires_grad_()])
        y = F.layer_norm(F.linear(weight * weight, weight), [4], weight[0])
        y.exp().sum().backward()
        optimizer.step()
        return torch.cat([y, weight.grad, weight])

    aligned = values(4, 4)
    memory = bytearray(b"." + aligned.numpy().tobytes())
    unaligned = torch.frombuffer(memory, dtype=torch.float32, offset=1).view(4, 4).detach()
    assert same(isobit.exp(unaligned), isobit.exp(aligned))
    with pytest.raises(ValueError, match="out is unaligned"):
        isobit.exp(aligned, out=unaligned)
    with reproducible():
        assert same(step(unaligned), step(aligned))


def test_a_module_aligns_the_weights_that_it_loads():
    weight = values(4, 4)
    memory = bytearray(b"." + weight.numpy().tobytes())
    mapped = {"weight": torch.frombuffer(memory, dtype=torch.float32, offset=1).view(4, 4)}
    inside, outside = (torch.nn.Linear(4, 4, bias=False, device="meta") for _ in range(2))
    with reproducible():
        inside.load_state_dict(mapped, assign=True)
    outside.load_state_dict(mapped, assign=True)
    assert inside.weight.data_ptr() % 4 == 0
    assert inside.weight.requires_grad
    assert same(inside.weight, weight)
    assert outside.weight.data_ptr() == mapped["weight"].data_ptr()


@pytest.mark.parametrize("weights", [None, [1.0, 1.0]])
def test_cross_entropy_ignores_rows_and_checks_targets(weights):
    x = torch.tensor([[0.0, 1], [5, -torch.inf]], requires_grad=True)
    weights = weights and torch.tensor(weights)
    with reproducible():
        loss = F.cross_entropy(x, torch.tensor([1, -100]), weights)
        loss.backward()
        with pytest.raises(RuntimeError, match="out of"):
            F.cross_entropy(x, torch.tensor([1, 2]), None)
        with pytest.raises((IndexError, RuntimeError), match="out of"):
            F.cross_entropy(x, torch.tensor([1, -1]), weights)
    assert loss.item() == pytest.approx(0.3132617)
    torch.testing.assert_close(x.grad, torch.tensor([[0.26894143, -0.26894143], [0, 0]]))


def test_repeated_indices(device):
    count = 5000
    index, source = torch.arange(count) % 3, values(count)
    last = torch.stack([source[index == slot][-1] for slot in range(3)])
    sums = torch.stack([isobit.sum(source[index == slot]) for slot in range(3)])
    index, source, x = index.to(device), source.to(device), torch.zeros(3, device=device)
    with reproducible():
        written = [x.index_put([index - 3], source), x.scatter(0, index, source)]
        written += [x.index_copy(0, index, source), x.put(index, source)]
        added = [x.index_put([index], source, True), x.scatter_add(0, index, source)]
        added += [x.index_add(0, index, source), index.bincount(source)]
        table = torch.zeros(3, 1, device=device, requires_grad=True)
        added += [torch.autograd.grad(F.embedding(index, table), table, source[:, None])[0][:, 0]]
    assert all(same(each, last) for each in written)
    assert all(same(each, sums) for each in added)


@pytest.mark.parametrize("accumulate", [False, True])
def test_indices_on_any_axes(accumulate):
    i, j, mask = torch.tensor([[0], [-1]]), torch.tensor([2, 0, 1]), torch.eye(4, 5) > 0
    for indices in [
        (i, j),
        (None, i, j),
        (i, None, j),
        (None, mask),
        (j, None, None, j),
        (None, j),
    ]:
        x = values(6, 5, 4, 3).permute(3, 2, 1, 0)
        source = values(*torch.ops.aten.index(x, indices).shape[1:], seed=1)
        want = torch.ops.aten.index_put(x, indices, source, accumulate)
        with reproducible():
            assert same(torch.ops.aten.index_put_(x, indices, source, accumulate), want)


@pytest.mark.parametrize("count", [1, 3000])
def test_ties_go_to_the_first(device, count):
    x = torch.tensor([0.0, -0.0, 2, -torch.nan, 2, torch.nan]).repeat(count)
    ascending = np.argsort(x.numpy(), kind="stable").tolist()
    descending = sorted(range(len(x)), key=lambda i: [2, 2, 1, 0, 1, 0][i % 6])
    with reproducible():
        x = x.to(device)
        assert x.argsort().tolist() == ascending
        assert x.argsort(descending=True).tolist() == descending
        assert x.topk(5).indices.tolist() == descending[:5]
        assert x.topk(5, largest=False).indices.tolist() == ascending[:5]
        assert same(x.topk(5).values, x[descending[:5]])
        assert x.max(0).indices == 3


SPECIAL = [0, 1e-40, 1e-3, 0.5, 1, 1.5, 2.5, 7, 100, 3e38, torch.inf, torch.nan]
UNARY = """neg abs sign floor ceil round trunc frac relu sqrt rsqrt reciprocal log10 tan sinh cosh
    asin acos atan asinh acosh atanh erfinv"""
BINARY = "maximum minimum fmax fmin copysign fmod remainder floor_divide atan2 hypot pow"


@pytest.mark.parametrize("name", f"{UNARY} {BINARY}".split())
def test_special_values(device, name):
    x = torch.tensor(SPECIAL + [-each for each in SPECIAL])
    inputs = torch.broadcast_tensors(x[:, None], x) if name in BINARY.split() else (x,)
    function = getattr(torch, name)
    want = function(*[each.double() for each in inputs]).float()
    with reproducible():
        got = function(*inputs)
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            here, there = ([each.to(place, dtype) for each in inputs] for place in ("cpu", device))
            assert same(function(*here), function(*there))
    torch.testing.assert_close(got, want, rtol=2**-22, atol=1e-44, equal_nan=True)


def test_a_strided_copy_keeps_every_bit(device):
    bits = torch.arange(-(2**15), 2**15, 61, dtype=torch.int16)[:1024]
    views = [
        lambda x: x.view(4, 1, 16, 16).expand(4, 3, 16, 16),
        lambda x: x.view(32, 32).T[1:, ::3],
        lambda x: x.view([2] * 10).permute(*range(9, -1, -1)),
    ]
    x = bits.to(device, copy=True).view(torch.float16)
    with reproducible():
        for view in views:
            assert same(view(x).contiguous().view(torch.int16), view(bits))
        rows = x.new_empty(3, 2048)[:, ::2].copy_(x)
        assert same(rows.view(torch.int16), bits.expand(3, -1))
        with pytest.raises(RuntimeError, match="more than one element"):
            x[:1].expand(4).copy_(x[4:12:2])
        with pytest.raises(RuntimeError, match="must match"):
            x[:8:2].copy_(x[8:11])


def test_conversions(device):
    with reproducible():
        x = torch.tensor([1e30, -1e30, torch.nan, -2.9], device=device)
        assert x.int().tolist() == [2**31 - 1, -(2**31), 0, -2]
        assert x.cpu().to(device, torch.bfloat16).view(torch.int16)[2] == 0x7FC0
        assert torch._neg_view(x).double()[3] == x[3].abs()
        assert (
            torch.arange(0, 1, 0.1, device=device).tolist()
            == np.float32(np.arange(10) / 10).tolist()
        )


def test_other_modes_and_transforms_work_inside():
    x, layer = values(4, 8), torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.LayerNorm(8))

    def loss(row):
        return layer(row).tanh().sum()

    with reproducible():
        want = torch.stack([torch.func.grad(loss)(row) for row in x])
        assert same(torch.func.vmap(torch.func.grad(loss))(x), want)
        with torch.no_grad(), torch.device("cpu"):
            assert same(torch.func.vmap(layer)(x), layer(x))
            slope = torch.func.jvp(loss, (x[0],), (x[1],))[1]
    torch.testing.assert_close(want, torch.func.vmap(torch.func.grad(loss))(x))
    torch.testing.assert_close(slope, want[0] @ x[1])


def test_a_transformer_layer_is_the_same_with_and_without_gradients(device):
    with reproducible():
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
        x = values(2, 5, 16)
        want = layer(x)
        with torch.no_grad():
            assert same(layer.to(device)(x.to(device)), want)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("LSTM", {"num_layers": 2, "bidirectional": True, "batch_first": True}),
        ("LSTM", {"num_layers": 2, "proj_size": 3, "bias": False}),
        ("GRU", {"num_layers": 2}),
        ("RNN", {"bidirectional": True}),
        ("RNN", {"nonlinearity": "relu"}),
        ("LSTMCell", {}),
        ("GRUCell", {"bias": False}),
        ("RNNCell", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_layers(device, kind, options):
    def results(place):
        x = values(5, 2, 4).to(place)
        outputs = torch.utils._pytree.tree_leaves(layer.to(place)(x[0] if "Cell" in kind else x))
        loss = sum(y.square().sum() for y in outputs)
        return [*outputs, *torch.autograd.grad(loss, list(layer.parameters()))]

    layer = getattr(torch.nn, kind)(4, 6, **options)
    want = results("cpu")
    with reproducible():
        got = results("cpu")
        assert all(map(same, results(device), got))
    torch.testing.assert_close(got, want)


def test_autocast_has_one_set_of_rules(device):
    x, w = values(4, 64), values(8, 64, seed=1)
    y = isobit.matmul(x.bfloat16(), w.bfloat16().T, order="tensor-core")
    x, w = x.to(device), w.to(device).requires_grad_()
    with reproducible(), torch.autocast(device):
        assert same(F.linear(x, w), y)
        assert same(x @ w.T, y)
        assert same((x @ w.T).softmax(-1), isobit.softmax(y.float()))  # CUDA's rule
        assert F.pad(y.to(device), (1, 1), "reflect").dtype == torch.bfloat16  # not the CPU's
        with torch.autocast(device, enabled=False):
            assert F.linear(x, w).dtype == torch.float32
    with torch.autocast("cpu"):
        assert y.softmax(-1).dtype == torch.bfloat16
        with reproducible():
            assert y.softmax(-1).dtype == torch.float32


OPTIMIZERS = [
    (torch.optim.AdamW, {}),
    (torch.optim.Adam, {"weight_decay": 0.1, "amsgrad": True, "maximize": True}),
    (torch.optim.SGD, {"momentum": 0.9, "dampening": 0.1}),
    (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
]


@pytest.mark.parametrize(("kind", "options"), OPTIMIZERS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_each_form_of_an_optimizer_gives_the_same_bits(device, kind, options, dtype):
    def run(place, dtype=dtype, **form):
        weights = [values(n, seed=n, dtype=dtype).to(place) for n in (100, 3)]
        optimizer = kind(weights, lr=0.05, **options, **form)
        for step in range(4):
            for weight in weights:
                weight.grad = values(len(weight), seed=step, dtype=dtype).to(place)
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=form.get("foreach"))
            optimizer.step()
        return torch.cat(weights)

    with reproducible():
        want = run("cpu", foreach=False)
        for form in ({"foreach": False}, {"foreach": True}, {"fused": True}):
            assert same(run(device, **form), want)
    tolerance = 8 * torch.finfo(dtype).eps
    torch.testing.assert_close(want.double(), run("cpu", torch.float64), rtol=0, atol=tolerance)


def test_a_gradient_scaler_skips_and_grows(device):
    with reproducible():
        weight = torch.zeros(1, device=device, requires_grad=True)
        optimizer = torch.optim.SGD([weight], lr=1)
        scaler, scales = torch.amp.GradScaler(device, init_scale=8, growth_interval=2), []
        for slope in (1, torch.inf, 2, 4, 8):
            optimizer.zero_grad()
            scaler.scale(weight.sum() * slope).backward()
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
    assert (scales, weight.item()) == ([8, 4, 4, 8, 8], -15)


# ---- Random values

DRAWS = {
    "uniform": lambda x, **g: x.uniform_(-1, 2, **g),
    "norm": lambda x, **g: x.normal_(1, 2, **g),
    "expon": lambda x, **g: x.exponential_(2, **g),
    "lognorm": lambda x, **g: x.log_normal_(0, 0.5, **g),
    "truncnorm": lambda x, **g: torch.nn.init.trunc_normal_(x, **g),
    "geom": lambda x, **g: x.geometric_(0.25, **g),
    "gamma": lambda x, **g: torch._standard_gamma(x.fill_(0.5), **g),
    "beta": lambda x, **g: torch._sample_dirichlet(x.new_full((len(x), 2), 3), **g)[:, 0],
    "poisson": lambda x, **g: torch.poisson(x.fill_(30), **g),
    "binom": lambda x, **g: torch.binomial(x.fill_(40), x.new_tensor(0.25), **g),
    "bernoulli": lambda x, **g: x.bernoulli_(0.25, **g),
    "bernoulli of a tensor": lambda x, **g: torch.bernoulli(x.fill_(0.25), **g),
    "norm of a tensor": lambda x, **g: torch.normal(x.fill_(1), 2, **g),
    "randint": lambda x, **g: torch.randint(-3, 4, x.shape, device=x.device, **g),
    "randint by multinomial": lambda x, **g: x[:7].fill_(3).multinomial(len(x), True, **g) - 3,
    "randint by permutation": lambda x, **g: (
        torch.randperm(len(x), device=x.device, **g)[:999] % 7 - 3
    ),
}
PARAMETERS = {"uniform": (-1, 3), "norm": (1, 2), "expon": (0, 0.5), "lognorm": (0.5,)}
PARAMETERS |= {"gamma": (0.5,), "beta": (3, 3), "poisson": (30,), "binom": (40, 0.25)}
PARAMETERS |= {"truncnorm": (-2, 2), "geom": (0.25,), "bernoulli": (0.25,), "randint": (-3, 4)}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_follows_its_seed_and_its_law(device, name):
    stats = pytest.importorskip("scipy.stats")
    law = getattr(stats, name.split()[0])(*PARAMETERS[name.split()[0]])
    draw, x = DRAWS[name], torch.empty(20_000, device=device)
    with reproducible():
        torch.manual_seed(5)
        first, second = (draw(torch.empty(20_000)) for _ in range(2))
        generator = torch.Generator(device).manual_seed(5)
        assert same(draw(x, generator=generator), first)
        saved = generator.get_state()
        assert same(draw(x, generator=generator), second)
        assert same(draw(x, generator=generator.set_state(saved)), second)
        torch.manual_seed(5)
        assert same(draw(x), first)
        torch.manual_seed(5 + 2**32)
        assert not same(draw(x), first)
    assert not same(first, second)
    points = law.ppf(np.linspace(0.05, 0.95, 19))
    shares = (first.numpy()[:, None] <= points).mean(0)
    assert np.abs(shares - law.cdf(points)).max() < 2 / len(first) ** 0.5


def test_a_cuda_generator_counts_the_keys_of_a_cpus():
    class CudaGenerator:
        device, offset = torch.device("cuda"), 0

        def initial_seed(self):
            return 2**40 + 7

        def get_offset(self):
            return self.offset

        def set_offset(self, offset):
            self.offset = offset

    generators = CudaGenerator(), torch.Generator().manual_seed(2**40 + 7)
    assert len({tuple(next_key(each) for _ in range(400)) for each in generators}) == 1


def test_multinomial_draws_no_weight_of_zero(device):
    with reproducible():
        weights = torch.tensor([0, 1, 0, 3, 0.0], device=device).expand(4000, 5)
        assert weights.multinomial(1).unique().tolist() == [1, 3]
        pairs = weights.multinomial(2)
        assert (pairs.sum(1) == 4).all()
        assert abs((pairs[:, 0] == 1).float().mean() - 0.25) < 0.04
        with pytest.raises(RuntimeError, match="sum above 0"):
            torch.zeros(3).multinomial(1)


def test_meta_tensors_move_no_generator():
    with reproducible():
        before = torch.get_rng_state()
        with torch.device("meta"):
            layer = torch.nn.Sequential(
                torch.nn.Linear(4, 5), torch.nn.Dropout(), torch.nn.RMSNorm(5)
            )
            assert layer(torch.randn(3, 4) * torch.arange(0, 1, 0.25)).sum(0).shape == (5,)
        assert same(torch.get_rng_state(), before)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_draws_the_same_dropout_again(device, reentrant):
    from torch.utils.checkpoint import checkpoint

    def block(x):
        return F.scaled_dot_product_attention(x, x, F.dropout(x, 0.25), dropout_p=0.25)

    x = values(2, 2, 9, 8).requires_grad_()
    with reproducible():
        torch.manual_seed(1)
        [want] = torch.autograd.grad(block(x).square().sum(), x)
        torch.manual_seed(1)
        checkpoint(block, x.to(device), use_reentrant=reentrant).square().sum().backward()
        kept = F.dropout(torch.ones(10_000, device=device), 0.2)
    assert same(x.grad, want)
    assert kept.unique().tolist() == [0, 1.25]
    assert abs(kept.mean() - 1) < 0.03


def test_a_cuda_graph_refuses_a_draw(cuda):
    x = torch.zeros(4, device="cuda")
    with reproducible(), torch.cuda.graph(torch.cuda.CUDAGraph()):
        x += 1
        with pytest.raises(NotReproducibleError, match=r"aten::normal_ .*replay"):
            x.normal_()


# ---- The trace


def test_the_command_names_where_two_traces_part(device, tmp_path, monkeypatch, capsys):
    from isobit.torch.__main__ import main

    def run(name, place, shift, foreach):
        with reproducible(trace=tmp_path / name):
            torch.manual_seed(0)
            layer = torch.nn.Linear(4, 4, device=place)
            y = layer(torch.randn(3, 4, device=place)).relu()
            (y + shift).square().sum().backward()
            torch.optim.AdamW(layer.parameters(), foreach=foreach).step()

    def compare(*names):
        monkeypatch.setattr(sys, "argv", ["", *[str(tmp_path / name) for name in names]])
        return main(), capsys.readouterr().out

    run("a", "cpu", 1, False)
    run("b", device, 1, True)
    run("c", device, 1.001, False)
    assert compare("a", "b") == (0, "The traces have the same results.\n")
    status, text = compare("a", "c")
    assert status == 1
    assert f"aten::add.Tensor gave float32[3, 4], called from {__file__}:" in text
    (tmp_path / "d").write_text("other text")
    with pytest.raises(SystemExit):
        compare("a", "d")
    assert "d is not a trace" in capsys.readouterr().err

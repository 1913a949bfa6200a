"""Where isobit.jax meets XLA: its C interface, stored programs, and meshes of devices."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isobit
from isobit import _core
from jax_cases import assert_same, normal, whole

jax = pytest.importorskip("jax")
ij = pytest.importorskip("isobit.jax", exc_type=ModuleNotFoundError)
P = jax.sharding.PartitionSpec

HEADER = Path(__file__).parents[2] / "python/extension/xla_ffi.h"

# Each struct of HEADER: XLA's name for it, and for the fields that XLA names otherwise.
STRUCTS = {
    "extension": ("Base", {}),
    "version": ("Api_Version", {"major": "major_version", "minor": "minor_version"}),
    "metadata": ("Metadata", {"version": "api_version"}),
    "metadata_extension": ("Metadata_Extension", {"base": "extension_base"}),
    "new_error": ("Error_Create_Args", {"code": "errc"}),
    "old_error": ("Error_Destroy_Args", {}),
    "stream_query": ("Stream_Get_Args", {}),
    "device_query": ("DeviceOrdinal_Get_Args", {"index": "device_ordinal"}),
    "allocation": ("DeviceMemory_Allocate_Args", {"bytes": "size"}),
    "release": ("DeviceMemory_Free_Args", {"bytes": "size"}),
    "api": (
        "Api",
        {
            "version": "api_version",
            "create_error": "XLA_FFI_Error_Create",
            "destroy_error": "XLA_FFI_Error_Destroy",
            "get_stream": "XLA_FFI_Stream_Get",
            "allocate": "XLA_FFI_DeviceMemory_Allocate",
            "release": "XLA_FFI_DeviceMemory_Free",
            "get_device": "XLA_FFI_DeviceOrdinal_Get",
        },
    ),
    "buffer": ("Buffer", {"ndim": "rank", "shape": "dims"}),
    "buffers": ("Args", {"count": "size", "items": "args"}),
    "string": ("ByteSpan", {"text": "ptr", "length": "len"}),
    "array": ("Array", {"count": "size"}),
    "attributes": ("Attrs", {"count": "size", "values": "attrs"}),
    "frame": ("CallFrame", {"operands": "args", "results": "rets", "attributes": "attrs"}),
}
EVERYWHERE = {"size": "struct_size", "extension": "extension_start", "context": "ctx"}
CONSTANTS = {
    "MAJOR_VERSION": "API_MAJOR",
    "METADATA_EXTENSION": "Extension_Metadata",
    **{f"{name}_ATTRIBUTE": f"AttrType_{name}" for name in ("ARRAY", "STRING")},
    **{
        name: f"Error_Code_{name}"
        for name in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED", "INTERNAL", "UNAVAILABLE")
    },
}


def test_the_declarations_have_the_layout_of_jaxlibs_header():
    text, claims = HEADER.read_text(), []
    bodies = dict(re.findall(r"typedef struct xla_(\w+) \{(.*?)\}", text, re.DOTALL))
    assert bodies.keys() == STRUCTS.keys()
    results = "buffers", ("Rets", {"count": "size", "items": "rets"})
    for ours, (theirs, renamed) in [*STRUCTS.items(), results]:
        for field in re.findall(r"(\w+)(?:[,;]|\)\()", bodies[ours]):
            a, b = f"xla_{ours}", f"XLA_FFI_{theirs}"
            other = (EVERYWHERE | renamed).get(field, field)
            if not field.startswith("unused"):
                claims.append(f"offsetof({a}, {field}) == offsetof({b}, {other})")
                claims.append(f"sizeof (({a} *)0)->{field} == sizeof (({b} *)0)->{other}")
    for name in re.findall(r"XLA_(\w+) =", text):
        if name != "MINOR_VERSION":
            claims.append(f"XLA_{name} == (int)XLA_FFI_{CONSTANTS.get(name, f'DataType_{name}')}")
    claims.append("XLA_MINOR_VERSION <= XLA_FFI_API_MINOR")
    source = f'#include "{HEADER}"\n#include <xla/ffi/api/c_api.h>\n'
    # Releases have different names for it.
    source += "using XLA_FFI_Base = decltype(XLA_FFI_Metadata_Extension::extension_base);\n"
    source += "".join(f'static_assert({claim}, "");\n' for claim in claims)
    command = ["c++", "-fsyntax-only", f"-I{jax.ffi.include_dir()}", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


# ---- Stored programs ----

PROGRAM = """
import sys, jax, numpy as np, isobit.jax as ij
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.monitoring.register_event_listener(lambda name, **_: name.endswith("hits") and print("hit"))
f = jax.jit(lambda x: ij.cumsum(ij.multiply(x, 0.1), reverse=True))
print(np.asarray(f(np.arange(40, dtype="float32"))).tobytes().hex())
"""


def test_another_process_runs_a_program_from_the_compilation_cache(tmp_path):
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    want = isobit.cumsum(isobit.multiply(np.arange(40, dtype="float32"), 0.1), reverse=True)
    for hits in ([], ["hit"]):
        words = subprocess.check_output([sys.executable, "-c", PROGRAM], env=settings, text=True)
        assert words.split() == [*hits, want.tobytes().hex()]


def test_export_serves_several_platforms():
    def function(x, key):
        return ij.softmax(ij.add(x, ij.keyed.normal(x.shape, keys=key)))

    arrays, allowed = (normal(2, 5), np.int32(7)), jax.export.DisabledSafetyCheck.custom_call
    options = {"platforms": ["cpu", "cuda"], "disabled_checks": [allowed("isobit")]}
    exported = jax.export.export(jax.jit(function), **options)(*arrays)
    want = isobit.softmax(isobit.add(arrays[0], isobit.Generator(7).normal((2, 5))))
    assert_same(exported.call(*arrays), want)


def test_a_symbolic_shape_is_refused():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 4"), "float32")
    with pytest.raises(TypeError, match=r"has the symbolic shape \(rows, 4\)"):
        jax.export.export(jax.jit(ij.exp))(x)


def test_a_plan_that_does_not_fit_is_an_error():
    """A stored program may come from another release."""
    x = normal(3)
    plan = np.frombuffer(_core.xla_plan("exp", None, ((0, x.dtype, x.shape),))[2], np.int64)

    def run(shape=(3,), operands=(x,), operator="exp", plan=plan):
        call = jax.ffi.ffi_call("isobit", jax.ShapeDtypeStruct(shape, x.dtype))
        return np.asarray(call(*operands, operator=operator, plan=plan))

    assert_same(run(), isobit.exp(x))
    for change in ({"operator": "ex"}, {"plan": plan[:2]}, {"operands": (x, x)}):
        with pytest.raises(Exception, match="did not plan this call"):
            run(**change)
    with pytest.raises(Exception, match="INVALID_ARGUMENT: iso_exp: "):
        run(shape=(4,))


# ---- Meshes ----


def mesh_of(kind):
    return jax.make_mesh(
        (2,), ("rows",), (jax.sharding.AxisType[kind],), devices=jax.devices("cpu")
    )


def loss(w, x):
    return ij.sum(ij.multiply(ij.cumsum(ij.matmul(ij.index_add(x, whole(1), w[:1]), w), 0), x))


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_sharded_arrays_give_the_bits_of_whole_ones(kind):
    w, x, step = normal(4, 4), normal(64, 4), jax.jit(jax.value_and_grad(loss, (0, 1)))
    want, mesh = step(w, x), mesh_of(kind)
    sharded = jax.device_put(x, jax.NamedSharding(mesh, P("rows")))
    assert_same(ij.sum(sharded), isobit.sum(x))
    with jax.set_mesh(mesh):
        assert_same(step(w, sharded), want)
        assert_same(jax.jit(jax.vmap(ij.softmax))(sharded), isobit.softmax(x))


@pytest.mark.parametrize("check_vma", [True, False])
def test_shard_map_runs_each_shard_where_it_is(check_vma):
    def layer(x, w):
        return ij.layer_norm(ij.matmul(ij.maximum(x, 0.1), w), w[0])

    def with_gradient(function):
        return jax.jit(lambda x, w: (function(x, w), jax.vjp(function, x, w)[1](x)))

    specs = {"in_specs": (P("rows"), P()), "out_specs": P("rows"), "check_vma": check_vma}
    x, w = normal(6, 4), normal(4, 4)
    program = with_gradient(jax.shard_map(layer, mesh=mesh_of("Auto"), **specs))
    (y, (dx, dw)), (want_y, (want_dx, want_dw)) = program(x, w), with_gradient(layer)(x, w)
    assert "all-gather" not in program.lower(x, w).compile().as_text()
    assert_same((y, dx), (want_y, want_dx))
    np.testing.assert_allclose(dw, want_dw, atol=1e-4)  # XLA adds the shards' gradients

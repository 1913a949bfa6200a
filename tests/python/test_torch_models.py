"""Unmodified models of transformers inside reproducible(), in small sizes with seeded weights."""

import copy
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

import torch_models as models  # noqa: E402
from isobit.torch import reproducible  # noqa: E402

DIGESTS = Path(__file__).parents[1] / "model_digests.txt"
LINES = [line for line in DIGESTS.read_text().splitlines() if not line.startswith("#")]
DTYPES = [torch.float32, torch.bfloat16]

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.parametrize("line", LINES, ids=lambda line: "-".join(line.split()[:2]))
def test_digests(torch_device, line):
    assert models.line(*line.split()[:2], torch_device) == line


def test_each_model_has_digests():
    assert [line.split()[0] for line in LINES[::2]] == list(models.MODELS)


@pytest.mark.parametrize(
    ("torch_kernels", "isobit_kernels", "threads"), [("default", "generic", 1), ("avx2", "avx2", 3)]
)
def test_digests_with_other_cpu_kernels(torch_kernels, isobit_kernels, threads):
    settings = {"ATEN_CPU_CAPABILITY": torch_kernels, "ISOBIT_CPU": isobit_kernels}
    settings |= dict.fromkeys(["OMP_NUM_THREADS", "ISOBIT_NUM_THREADS"], str(threads))
    probe = [sys.executable, "-c", "import isobit; isobit.Generator(0)"]
    if subprocess.run(probe, env=os.environ | settings, capture_output=True).returncode:
        pytest.skip(f"this build or this CPU has no {isobit_kernels} kernels")
    names = ["gpt2", "llama", "mixtral", "resnet"]
    command = [sys.executable, models.__file__, *names]
    text = subprocess.check_output(command, env=os.environ | settings, text=True)
    assert text.splitlines() == [line for line in LINES if line.split()[0] in names]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["llama", "qwen3", "gpt2", "mixtral"])
@torch.no_grad()
@reproducible()
def test_a_prompt_alone_in_a_batch_and_token_by_token(torch_device, name, dtype):
    model = models.build(name, dtype, torch_device)
    tokens, mask, _ = models.batch(name, 0, dtype, torch_device).values()
    prompt = tokens[:1, 3:]
    want = model(prompt).logits[0]
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    assert model(tokens, attention_mask=mask, position_ids=positions).logits[0, 3:].equal(want)
    for cache in (
        transformers.DynamicCache(config=model.config),
        transformers.StaticCache(model.config, max_cache_len=40),
    ):
        pieces = prompt.split([4, 1, 1, 3], 1)
        logits = [model(piece, past_key_values=cache).logits[0] for piece in pieces]
        assert torch.cat(logits).equal(want)


@pytest.mark.parametrize("dtype", DTYPES)
@reproducible()
def test_a_run_that_moves_halfway_gives_the_same_checkpoint(torch_device, dtype):
    def start(device):
        model = models.build("gpt2", dtype, device)  # which has dropout
        return model, torch.optim.AdamW(model.parameters())

    def run(model, optimizer, steps):
        model.train()
        for _ in range(steps):
            tokens = torch.randint(models.VOCABULARY, (2, 9), device=model.device)
            model(tokens, labels=tokens).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        return models.digest(*model.parameters())

    want, file = run(*start("cpu"), 20), io.BytesIO()
    first = start(torch_device)
    assert run(*first, 10) != want
    torch.save([*(each.state_dict() for each in first), torch.get_rng_state()], file)
    second = start("cpu")
    *saved, generator = torch.load(io.BytesIO(file.getvalue()), map_location="cpu")
    for each, state in zip(second, saved, strict=True):
        each.load_state_dict(state)
    torch.set_rng_state(generator)
    assert run(*second, 10) == want


@reproducible()
def test_loading_keeps_the_bits_and_the_generator(tmp_path):
    model = models.build("llama")
    model.save_pretrained(tmp_path)
    before = torch.get_rng_state()
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert torch.get_rng_state().equal(before)
    assert models.generate("llama", loaded).equal(models.generate("llama", model))


@reproducible()
def test_training_under_autocast_and_checkpointing(torch_device):
    def run(device, recomputes):
        model = models.build("gpt2", device=device).train()
        if recomputes:
            model.gradient_checkpointing_enable()
        with torch.autocast(device):
            outputs = model(**models.batch("gpt2", 0, device=device))
        assert outputs.logits.dtype == torch.bfloat16
        return models.digest(*torch.autograd.grad(outputs.loss, list(model.parameters())))

    assert run(torch_device, True) == run("cpu", False)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", models.MODELS)
def test_logits_and_gradients_are_as_accurate_as_pytorchs(name, dtype):
    def results(model):
        inputs = {key: x.to(model.dtype) if x.ndim == 4 else x for key, x in batch.items()}
        outputs = model(**inputs)
        gradients = torch.autograd.grad(
            outputs.loss, list(model.parameters()), materialize_grads=True
        )
        if "pixel_values" in batch:
            outputs = model(images.to(model.dtype))
        return outputs.logits.detach().double(), torch.cat(
            [g.flatten() for g in gradients]
        ).double()

    with reproducible():
        options = {"experts_implementation": "eager"} if name == "mixtral" else {}
        model, batch = models.build(name, dtype, **options), models.batch(name, 0, dtype)
        batch.pop("attention_mask", None)  # transformers' softmax makes NaN of it in float64
        # As many rows of logits as a text has. With only a few, MKL's product is more accurate.
        images = torch.randn(36, 3, 32, 32, dtype=dtype)
        ours = results(model)
    theirs, exact = results(model), results(copy.deepcopy(model).double())
    for a, b, want in zip(ours, theirs, exact, strict=True):
        assert (a - want).norm() <= 1.2 * (b - want).norm()

"""Models of transformers with drawn weights, inside isobit.torch.reproducible() and outside."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

import isobit.torch
from bench.measure import Work, as_graph, measure
from bench.setting import Setting

Model = Any
_SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
_SIZES_TOO = ("num_key_value_heads", "vocab_size", "tie_word_embeddings")
SHAPES = {
    "SmolLM2 135M": (576, 1536, 30, 9, 3, 49152, True),
    "Llama 3.2 1B": (2048, 8192, 16, 32, 8, 128256, True),
    "Llama 3 8B": (4096, 14336, 32, 32, 8, 128256, False),
}
MODES: dict[str, Callable[[], Any]] = {
    "torch": contextlib.nullcontext,
    "isobit": isobit.torch.reproducible,
}
CONTEXT = 1024  # the tokens in the cache while decoding


def llama(name: str, dtype: torch.dtype, device: str) -> Model:
    import transformers

    sizes = dict(zip(_SIZES + _SIZES_TOO, SHAPES[name], strict=True))
    config = transformers.LlamaConfig(**sizes, max_position_embeddings=8192, eos_token_id=None)
    with torch.device(device):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


def _tokens(model: Model, *shape: int) -> torch.Tensor:
    return torch.randint(model.config.vocab_size, shape, device=model.device)


def _in_each_mode(work: Work, gpu: bool) -> dict[str, Work]:
    def within(mode: Callable[[], Any]) -> Work:
        def run() -> None:
            with mode():
                work()
            if gpu:
                torch.cuda.synchronize()

        return run

    return {name: within(mode) for name, mode in MODES.items()}


def _compare(case: str, contenders: dict[str, Work], count: int = 1, graphs: bool = False) -> None:
    """Eager work waits for the GPU, so the host's clock times it."""
    seconds = measure(contenders, graphs, rounds=3)
    theirs, ours = (1e3 * seconds[name] / count for name in MODES)
    print(f"{case:48} {ours:8.2f} ms, torch {theirs:8.2f} ms  {ours / theirs:5.2f}x", flush=True)


@torch.no_grad()  # type: ignore[untyped-decorator]
def decode(name: str, model: Model, sequences: int) -> None:
    """One token for each sequence, from a CUDA graph with a static cache."""
    import transformers

    cache = transformers.StaticCache(model.config, max_cache_len=CONTEXT + 256)
    model(_tokens(model, sequences, CONTEXT), past_key_values=cache, logits_to_keep=1)
    token = _tokens(model, sequences, 1)

    def step() -> None:
        token.copy_(model(token, past_key_values=cache).logits.argmax(-1))

    graphs = {}
    for side, mode in MODES.items():
        with mode():
            graphs[side] = as_graph(step)
    _compare(f"{name}, decode {sequences}", graphs, graphs=True)


@torch.no_grad()  # type: ignore[untyped-decorator]
def prefill(name: str, model: Model) -> None:
    tokens = _tokens(model, 1, 4096)
    _compare(f"{name}, prefill 4096", _in_each_mode(lambda: model(tokens, logits_to_keep=1), True))


def generate(name: str, model: Model) -> None:
    prompt, count = _tokens(model, 1, 8), 8
    options = {"max_new_tokens": count, "do_sample": True, "pad_token_id": 0}
    contenders = _in_each_mode(
        lambda: model.generate(prompt, **options), model.device.type != "cpu"
    )
    _compare(f"{name}, generate, a token", contenders, count)


def train(name: str, model: Model, **inputs: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5)

    def step() -> None:
        model(**inputs).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    contenders, peaks = _in_each_mode(step, True), []
    _compare(f"{name}, a training step", contenders)
    for work in contenders.values():
        torch.cuda.reset_peak_memory_stats()
        work()
        peaks.append(torch.cuda.max_memory_allocated())
    print(f"{'  its peak memory':48} {peaks[1] / 1e9:8.2f} GB, torch {peaks[0] / 1e9:8.2f} GB")


def train_llama(name: str, model: Model) -> None:
    tokens = _tokens(model, 4, 2048)
    train(name, model, input_ids=tokens, labels=tokens)


def language_models(s: Setting) -> None:
    if not s.gpu:
        for dtype in (torch.float32, torch.bfloat16):
            generate(f"SmolLM2 135M, {dtype}", llama("SmolLM2 135M", dtype, "cpu"))
        return
    for name in ("Llama 3 8B", "Llama 3.2 1B"):
        model = llama(name, torch.bfloat16, s.device)
        decode(name, model, 1)
        decode(name, model, 32)
        prefill(name, model)
        generate(name, model)
    train_llama(name, model)


def resnet(s: Setting) -> None:
    import transformers

    dtype, count = (torch.bfloat16, 64) if s.gpu else (torch.float32, 4)
    with torch.device(s.device):
        config = transformers.ResNetConfig(num_labels=1000)
        model = transformers.AutoModelForImageClassification.from_config(config, dtype=dtype).eval()
        images, labels = torch.randn(count, 3, 224, 224, dtype=dtype), torch.randint(1000, (count,))
    with torch.no_grad():
        _compare(f"ResNet-50, {count} images", _in_each_mode(lambda: model(images), s.gpu))
    if s.gpu:
        train("ResNet-50", model, pixel_values=images, labels=labels)

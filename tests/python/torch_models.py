"""Small models of transformers with seeded weights, and digests of what they do in reproducible().

As a program, it prints the lines of tests/model_digests.txt for a device.
"""

import argparse
import hashlib
import zlib

import torch
import transformers as tf

import isobit.torch

VOCABULARY = 96
DECODER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 128,
}
ENCODER = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1}
ENCODER |= {"num_attention_heads": 2}
WINDOWED = DECODER | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}

# The kind of each model's input, its class, and its configuration.
MODELS = {
    "gpt2": (
        "prompt",
        "GPT2LMHeadModel",
        {"vocab_size": VOCABULARY, "n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 64},
    ),
    "llama": ("prompt", "LlamaForCausalLM", DECODER),
    "qwen3": ("prompt", "Qwen3ForCausalLM", DECODER),
    "gemma2": ("prompt", "Gemma2ForCausalLM", WINDOWED | {"attn_implementation": "eager"}),
    "gemma3": ("prompt", "Gemma3ForCausalLM", WINDOWED),
    "mixtral": ("prompt", "MixtralForCausalLM", DECODER | {"num_local_experts": 4}),
    "bert": ("text", "BertForMaskedLM", ENCODER | {"vocab_size": VOCABULARY}),
    "t5": (
        "prompt",
        "T5ForConditionalGeneration",
        {
            "vocab_size": VOCABULARY,
            "d_model": 32,
            "d_kv": 8,
            "d_ff": 48,
            "num_layers": 1,
            "num_heads": 4,
            "decoder_start_token_id": 0,
        },
    ),
    "vit": ("image", "ViTForImageClassification", ENCODER | {"image_size": 32, "patch_size": 8}),
    "resnet": (
        "image",
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]},
    ),
}


def build(name, dtype=torch.float32, device="cpu", **options):
    """Each weight is seeded by its name, since releases of transformers draw in other orders."""
    _, kind, settings = MODELS[name]
    kind = getattr(tf, kind)
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": None, "num_labels": 50}
    model = kind._from_config(kind.config_class(**settings | tokens | options), dtype=dtype)
    for key, weight in model.to(device).named_parameters():
        torch.manual_seed(zlib.crc32(key.encode()))
        is_scale = weight.ndim == 1 and key.endswith("weight") and "gemma" not in name
        torch.nn.init.normal_(weight, float(is_scale), 0.1)
    return model.eval()


def batch(name, seed, dtype=torch.float32, device="cpu"):
    """With labels. One text is padded: on the left if it is a prompt."""
    torch.manual_seed(seed)
    if MODELS[name][0] == "image":
        pixels = torch.randn(3, 3, 32, 32, dtype=dtype, device=device)
        return {"pixel_values": pixels, "labels": torch.randint(50, (3,), device=device)}
    tokens = torch.randint(2, VOCABULARY, (3, 12), device=device)
    mask = torch.ones_like(tokens)
    mask[0, slice(3) if MODELS[name][0] == "prompt" else slice(-3, None)] = 0
    labels = tokens.masked_fill(mask == 0, -100)
    return {"input_ids": tokens * mask, "attention_mask": mask, "labels": labels}


def generate(name, model):
    inputs = batch(name, 0, device=model.device)
    del inputs["labels"]
    return model.generate(**inputs, max_new_tokens=6, do_sample=True, top_k=40, top_p=0.9)


def train(name, model, optimizer, steps):
    model.train()
    for step in steps:
        optimizer.zero_grad()
        model(**batch(name, step, model.dtype, model.device)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return list(model.state_dict().values())


def digest(*tensors):
    hashed = hashlib.sha256()
    for x in tensors:
        hashed.update(x.detach().cpu().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()[:16]


@isobit.torch.reproducible()
def line(name, dtype_name, device):
    """The digests of its logits, of the tokens that it samples, and of its trained weights."""
    dtype = getattr(torch, dtype_name)
    model = build(name, dtype, device)
    with torch.no_grad():
        logits = digest(model(**batch(name, 0, dtype, device)).logits)
    tokens = digest(generate(name, model)) if MODELS[name][0] == "prompt" else "-"
    weights = digest(*train(name, model, torch.optim.AdamW(model.parameters()), range(2)))
    return f"{name} {dtype_name} {logits} {tokens} {weights}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MODELS)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for name in options.names:
        for dtype_name in ("float32", "bfloat16"):
            print(line(name, dtype_name, options.device), flush=True)

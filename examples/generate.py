#!/usr/bin/env python3
"""Decodes a Llama-family model under one CUDA graph, on Tilewright's layers and PyTorch's attention.

A layer is four calls of linear: Q, K and V with their norm; the output projection with the residual; the
gate and up projection with their norm and SwiGLU; and the down projection with the residual. Without a GPU it
runs on the simulator.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from tilewright import Weight, linear, mlp
from torch import Tensor


def attend(
    qkv: Tensor, keys: Tensor, values: Tensor, positions: Tensor, turns: Tensor, mask: Tensor
) -> Tensor:
    """Rotates the queries and keys, fills the cache (1, heads, length, size), and attends to it."""
    tokens, (_, count, _, size) = len(qkv), keys.shape
    heads = qkv.view(1, tokens, -1, size).transpose(1, 2)
    first, second = heads[:, :-count].chunk(2, -1)
    rotated = heads[:, :-count] * turns[0] + torch.cat([-second, first], -1) * turns[1]
    keys[:, :, positions], values[:, :, positions] = rotated[:, -count:], heads[:, -count:]
    # The heads that share a key become rows of one head, which every kernel of attention accepts.
    attended = F.scaled_dot_product_attention(
        rotated[:, :-count].reshape(1, count, -1, size), keys, values, mask
    )
    return attended.reshape(-1, tokens, size).transpose(0, 1).reshape(tokens, -1)


attend_compiled = torch.compile(attend, dynamic=False)  # which merges the small kernels around attention


class Layer:
    def __init__(self, source: Any, config: Any, format: str, length: int, device: str) -> None:
        attention, block = source.self_attn, source.mlp
        self.qkv, self.out, self.gate_up, self.down = (
            self.prepared([each.weight.detach().to(device) for each in layers], format)
            for layers in (
                (attention.q_proj, attention.k_proj, attention.v_proj),
                (attention.o_proj,),
                (block.gate_proj, block.up_proj),
                (block.down_proj,),
            )
        )
        norms = source.input_layernorm, source.post_attention_layernorm
        self.gains, self.eps = [each.weight.detach().to(device) for each in norms], config.rms_norm_eps
        shape = 1, config.num_key_value_heads, length, attention.head_dim
        self.cache = [self.gains[0].new_zeros(shape) for _ in range(2)]

    @staticmethod
    def prepared(weights: list[Tensor], format: Any) -> Any:
        return Weight.from_dense(weights, format)

    def __call__(self, x: Any, *context: Tensor) -> Any:
        """x is (tokens, hidden), and `context` has the last three arguments of `attend`."""
        qkv = linear(x, self.qkv, norm=self.gains[0], eps=self.eps)
        attended = (attend_compiled if x.is_cuda and len(x) == 1 else attend)(qkv, *self.cache, *context)
        x = linear(attended, self.out, residual=x)
        return mlp(x, self.gate_up, self.down, norm=self.gains[1], eps=self.eps, residual=x)


class Decoder:
    """Its cache holds one sequence of up to `length` tokens."""

    def __init__(self, model: Any, format: str, length: int, device: str, kind: type[Layer] = Layer) -> None:
        config, body = model.config, model.model
        has_bias = any(name.endswith("bias") for name, _ in model.named_parameters())
        if config.model_type not in ("llama", "mistral") or config.hidden_act != "silu" or has_bias:
            raise ValueError(
                f"this example needs Llama's layers, with SiLU and no bias, and not {config.model_type}'s"
            )
        if length > (getattr(config, "sliding_window", None) or length):
            raise ValueError("this example has no sliding window")
        self.layers = [kind(each, config, format, length, device) for each in body.layers]
        self.embedding, self.gain, head = (
            each.weight.detach().to(device) for each in (body.embed_tokens, body.norm, model.lm_head)
        )
        self.head, self.eps = kind.prepared([head], "bf16"), config.rms_norm_eps
        self.all_positions = torch.arange(length, device=device)
        self.turns = torch.cat(body.rotary_emb.to(device)(self.gain, self.all_positions[None]))  # cos and sin
        self.group = config.num_attention_heads // config.num_key_value_heads
        self.seen, self.unseen = self.gain.new_tensor([0, -torch.inf])

    def through_layers(self, x: Tensor, *context: Tensor) -> Any:
        for layer in self.layers:
            x = layer(x, *context)
        return linear(x[-1:], self.head, norm=self.gain, eps=self.eps)

    def logits(self, tokens: Tensor, positions: Tensor) -> Any:
        """Those that follow the last token."""
        is_seen = self.all_positions <= positions.expand(self.group, -1)[..., None]
        mask = torch.where(is_seen, self.seen, self.unseen).view(1, 1, -1, len(self.all_positions))
        return self.through_layers(self.embedding[tokens], positions, self.turns[:, positions], mask)

    def generate(self, prompt: list[int]) -> Iterator[int]:
        """Greedy tokens, until the cache is full."""
        positions = self.all_positions[: len(prompt)]
        token = self.logits(torch.tensor(prompt, device=positions.device), positions).argmax(-1)
        position = positions[-1:] + 1

        def step() -> None:
            token.copy_(self.logits(token, position).argmax(-1))
            position.add_(1)

        replay: Callable[[], None] = step
        if token.is_cuda and len(prompt) < len(self.all_positions):
            self.logits(token, position)  # whatever a first call sets up, a capture forbids
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                step()
            replay = graph.replay
        yield int(token)
        for _ in range(len(prompt), len(self.all_positions)):
            replay()
            yield int(token)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the model hub, or a folder"
    )
    parser.add_argument(
        "--weights", default="bf16", choices=["bf16", "fp8", "fp8_block", "int8", "int4", "mxfp4", "nvfp4"]
    )
    parser.add_argument("--prompt", default="The fastest way to multiply two matrices is")
    parser.add_argument("--tokens", type=int, help="how many to generate; default: 128 on a GPU, else 3")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    count = (3 if arguments.device == "cpu" else 128) if arguments.tokens is None else arguments.tokens

    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    prompt = tokenizer.encode(arguments.prompt)
    if count < 2 or not prompt:
        parser.error("the prompt must not be empty, and --tokens must be at least 2")
    model = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.bfloat16)
    with torch.inference_mode():
        try:
            decoder = Decoder(model, arguments.weights, len(prompt) + count - 1, arguments.device)
        except ValueError as error:
            parser.error(str(error))
        stream = decoder.generate(prompt)
        tokens, start = [next(stream)], time.perf_counter()
        tokens += stream
        seconds = time.perf_counter() - start
    print(tokenizer.decode(prompt + tokens))
    place = "the simulator" if arguments.device == "cpu" else torch.cuda.get_device_name(arguments.device)
    print(f"{(count - 1) / seconds:.1f} tokens/s after the first, on {place}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times whole models of transformers with random weights in bf16, without and with Tilewright.

The rows `loop-*` time examples/generate.py beside the same loop under torch.compile, or in int4 on Humming.
The others time transformers' own calls before and after nn.convert. A ratio is the peer's time over ours.
The exit status is 1 if a row fails, or if its two sides disagree.
"""

import argparse
import fnmatch
import functools
import gc
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import loops
import tilewright.nn
import timing
import torch
import transformers

_LLAMA = {"model_type": "llama", "vocab_size": 128256, "num_attention_heads": 32, "num_key_value_heads": 8}
CONFIGS: dict[str, dict[str, Any]] = {
    "1b": _LLAMA | {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16},
    "8b": _LLAMA | {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32},
    # Four of the 48 layers of Qwen3-30B-A3B, which leave room for an optimiser.
    "moe": {"model_type": "qwen3_moe", "head_dim": 128, "num_hidden_layers": 4, "norm_topk_prob": True},
    "bert": {"model_type": "bert"},
    "vit": {"model_type": "vit"},
    "t5": {"model_type": "t5", "d_model": 768, "d_ff": 3072, "num_heads": 12, "num_layers": 12},
}
_TINY = {"vocab_size": 64, "hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 4}
_TINY_BY_TYPE: dict[str, dict[str, Any]] = {
    "llama": _TINY | {"num_key_value_heads": 2},
    "qwen3_moe": _TINY
    | {"num_key_value_heads": 2, "head_dim": 16, "moe_intermediate_size": 32, "num_experts": 8},
    "bert": _TINY,
    "vit": _TINY | {"image_size": 32},
    "t5": {"vocab_size": 64, "d_model": 64, "d_ff": 64, "num_heads": 2},
}
REPEATS = 3


class Side(NamedTuple):
    is_ours: bool
    device: str
    layers: int | None

    def size(self, real: int, rehearsed: int) -> int:
        return rehearsed if self.device == "cpu" else real

    def model(self, name: str, auto: Any = transformers.AutoModelForCausalLM) -> Any:
        """Both sides get the same weights."""
        fields = CONFIGS[name] | {"bos_token_id": None, "eos_token_id": None, "pad_token_id": 0}
        if self.device == "cpu":
            fields |= _TINY_BY_TYPE[fields["model_type"]]
        if layers := self.layers or self.size(0, 1):
            fields["num_layers" if name == "t5" else "num_hidden_layers"] = layers
        torch.manual_seed(0)
        with torch.device(self.device):
            return auto.from_config(transformers.AutoConfig.for_model(**fields), dtype=torch.bfloat16).eval()

    def converted(self, model: Any, weights: Any = None) -> Any:
        if self.is_ours:
            tilewright.nn.convert(model, weights=weights, arch="sm90" if self.device == "cpu" else None)
            if unfused := tilewright.nn.report(model).unfused:
                print(f"  {len(unfused)} modules are not fused, such as {min(unfused.items())}", flush=True)
        return model

    def tokens(self, model: Any, *shape: int) -> torch.Tensor:
        random = torch.Generator().manual_seed(0)
        return torch.randint(1, model.config.vocab_size, shape, generator=random).to(self.device)


class Work(NamedTuple):
    run: Callable[[], object]
    count: int  # of the tokens or images in one run
    result: torch.Tensor  # which the two sides compare


def loop(name: str, format: str, side: Side) -> Work:
    """Decoding from the first position on. Attention reads the whole cache at each step."""
    length = side.size(256, 8)
    steps = length // (REPEATS + 1) - 1
    with torch.no_grad():
        decoder = (loops.Decoder if side.is_ours else loops.PeerDecoder)(
            side.model(name), format, length, side.device
        )
        first = torch.tensor([1], device=side.device)
        result = decoder.logits(first, first - 1)
        stream = decoder.generate([1])
        next(stream)  # which captures the graph
    return Work(torch.no_grad()(lambda: [next(stream) for _ in range(steps)]), steps, result)


def generate(name: str, compiles: bool, weights: str | None, side: Side) -> Work:
    """Greedy tokens after a prompt of 32, whose time is included. A static cache makes it compile the model."""
    model = side.converted(side.model(name), weights)
    prompt, count = side.tokens(model, 1, side.size(32, 4)), side.size(64, 3)
    options: dict[str, Any] = {"attention_mask": torch.ones_like(prompt), "max_new_tokens": count}
    if compiles:
        options["cache_implementation"] = "static"
    if compiles and side.device == "cpu":
        options["compile_config"] = transformers.CompileConfig(fullgraph=True, backend="aot_eager", mode=None)
        options["compile_config"]._compile_all_devices = True
    # Both sides must choose the same tokens for their logits to be comparable.
    choose_first = transformers.LogitsProcessorList([lambda _, scores: torch.zeros_like(scores)])
    checked = model.generate(
        prompt, **options, logits_processor=choose_first, output_logits=True, return_dict_in_generate=True
    )
    if compiles and not hasattr(model, "_compiled_call"):
        raise RuntimeError("generate did not compile the model")
    return Work(functools.partial(model.generate, prompt, **options), count, torch.stack(checked.logits))


def train(name: str, side: Side) -> Work:
    """An eager step with AdamW, on 4 sequences of 2048 tokens."""
    model = side.converted(side.model(name)).train()
    tokens = side.tokens(model, side.size(4, 2), side.size(2048, 4))
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6, fused=True)

    def step() -> None:
        optimiser.zero_grad()
        model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimiser.step()

    step()
    return Work(step, tokens.numel(), model.model.layers[0].self_attn.v_proj.weight.grad.clone())


def encode(name: str, batch: int, side: Side) -> Work:
    """Eager forward passes of the base model, on sequences of 128 tokens or on images."""
    model, batch = side.converted(side.model(name, transformers.AutoModel)), side.size(batch, min(batch, 2))
    if name == "vit":
        shape = batch, 3, model.config.image_size, model.config.image_size
        inputs = {"pixel_values": torch.randn(shape, dtype=torch.bfloat16, device=side.device)}
    else:
        names = ("input_ids", "decoder_input_ids") if name == "t5" else ("input_ids",)
        inputs = dict.fromkeys(names, side.tokens(model, batch, side.size(128, 4)))
    calls = side.size(10, 1)

    @torch.no_grad()
    def run() -> Any:
        return [model(**inputs)[0] for _ in range(calls)][-1]

    return Work(run, calls * batch, run())


class Row(NamedTuple):
    prepare: Callable[[Side], Work]
    unit: str = "tokens"
    tolerance: float = 0.1  # of the relative difference. Unrelated results have 1.4


def _rows() -> dict[str, Row]:
    partial, rows = functools.partial, {}
    for name in ("1b", "8b"):
        rows[f"loop-{name}-bf16"] = Row(partial(loop, name, "bf16"))
        rows[f"loop-{name}-int4"] = Row(
            partial(loop, name, "int4"), tolerance=1.0
        )  # each rounds in its own way
    for name, tolerance in (("1b", 0.1), ("moe", 0.3)):  # rounding sends some tokens to other experts
        rows[f"eager-{name}"] = Row(partial(generate, name, False, None), tolerance=tolerance)
        rows[f"compiled-{name}"] = Row(partial(generate, name, True, None), tolerance=tolerance)
        rows[f"train-{name}"] = Row(partial(train, name), tolerance=tolerance)
    rows["eager-1b-int4"] = Row(partial(generate, "1b", False, "int4"), tolerance=1.0)  # beside bf16
    for name in ("bert", "vit", "t5"):
        for batch in (1, 64):
            rows[f"{name}-{batch}"] = Row(partial(encode, name, batch), "inputs")
    return rows


ROWS = _rows()


def _seconds(run: Callable[[], object], device: str) -> float:
    """By the host's clock, because many rows are bound by the host."""
    start = time.perf_counter()
    run()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(row: Row, side: Side) -> tuple[float, torch.Tensor]:
    """The median rate, and the result."""
    work = row.prepare(side)
    times = [_seconds(work.run, side.device) for _ in range(side.size(1 + REPEATS, 1))]
    return work.count / statistics.median(times[-REPEATS:]), work.result.float().cpu()


def run_row(name: str, sides: list[Side]) -> bool:
    """A side that fails does not stop the other."""
    row, start, outcomes = ROWS[name], time.perf_counter(), {}
    for side in sides:
        try:
            outcomes["ours" if side.is_ours else "peer"] = measure(row, side)
        except Exception:
            traceback.print_exc()
        gc.collect()
        torch.cuda.empty_cache()
    line = (
        f"{name:14}"
        + "".join(f"{who} {rate:9.1f}  " for who, (rate, _) in outcomes.items())
        + f"{row.unit}/s"
    )
    verdict = "" if len(outcomes) == len(sides) else " FAILED"
    if len(outcomes) == 2:
        (theirs, wanted), (ours, got) = outcomes["peer"], outcomes["ours"]
        difference = timing.relative_error(got, wanted)
        line += f"  ratio {ours / theirs:.2f}  difference {difference:.1e}"
        verdict = "" if difference < row.tolerance else " WRONG"
    print(f"{line}  ({time.perf_counter() - start:.0f} s){verdict}", flush=True)
    return not verdict


def _parse() -> tuple[argparse.Namespace, list[str], str]:
    parser = timing.parser_with_device(__doc__)
    parser.add_argument(
        "rows", nargs="*", default=["*"], help=f"names or glob patterns of: {', '.join(ROWS)}"
    )
    parser.add_argument(
        "--layers", type=int, help="in each model; default: as in the real one, and 4 with experts"
    )
    parser.add_argument(
        "--side", choices=["peer", "ours"], help="run only this one, as to fill its compile cache"
    )
    arguments, names = parser.parse_args(), []
    for pattern in arguments.rows:
        names += fnmatch.filter(ROWS, pattern) or parser.error(f"no row is named {pattern}")
    return arguments, list(dict.fromkeys(names)), timing.chosen_device(parser, arguments)


def main() -> int:
    arguments, names, device = _parse()
    chosen = [arguments.side] if arguments.side else ["peer", "ours"]
    sides = [Side(who == "ours", device, arguments.layers) for who in chosen]
    with torch._dynamo.config.patch(recompile_limit=64):  # the rows share functions, each with its own shapes
        outcomes = [run_row(name, sides) for name in names]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times whole models of transformers with random weights in bf16, without and with Tilewright.

The rows `loop-*` time examples/generate.py beside the same loop under torch.compile, or in int4 on Humming.
The others time transformers' own calls before and after nn.convert. A ratio is the peer's time over ours.
The exit status is 1 if a row fails, or if its two sides disagree.
"""

import argparse
import contextlib
import fnmatch
import functools
import gc
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import loops
import tilewright.nn
import timing
import torch
import transformers
from worker import Worker, WorkerError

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
REPEATS = 5


class Side(NamedTuple):
    name: str  # "peer" or "ours"
    device: str
    layers: int | None

    def size(self, real: int, rehearsed: int) -> int:
        return rehearsed if self.device == "cpu" else real

    def model(self, name: str, format: str | None = None, auto: str = "AutoModelForCausalLM") -> Any:
        """Both sides get the same weights. For int4 they are such that no side's quantizer changes them."""
        fields: dict[str, Any] = CONFIGS[name] | {
            "bos_token_id": None,
            "eos_token_id": None,
            "pad_token_id": 0,
        }
        if self.device == "cpu":
            fields |= _TINY_BY_TYPE[fields["model_type"]]
        if layers := self.layers or self.size(0, 1):
            fields["num_layers" if name == "t5" else "num_hidden_layers"] = layers
        config = transformers.AutoConfig.for_model(**fields)
        torch.manual_seed(0)
        with torch.device(self.device):
            model = getattr(transformers, auto).from_config(config, dtype=torch.bfloat16)
        if format == "int4":
            for layer in model.model.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.weight.detach().random_(-7, 8).div_(256)
        return model.eval()

    def converted(self, model: Any, weights: Any = None) -> Any:
        if self.name == "ours":
            tilewright.nn.convert(model, weights=weights, arch="sm90" if self.device == "cpu" else None)
            if unfused := tilewright.nn.report(model).unfused:
                print(f"  {len(unfused)} modules are not fused, such as {min(unfused.items())}", flush=True)
        return model

    def tokens(self, model: Any, *shape: int) -> torch.Tensor:
        random = torch.Generator().manual_seed(0)
        return torch.randint(1, model.config.vocab_size, shape, generator=random).to(self.device)


class Work(NamedTuple):
    run: Callable[[], object]
    amount: int  # of tokens or inputs in one run
    result: torch.Tensor  # which the two sides compare


def loop(name: str, format: str, side: Side) -> Work:
    """Decoding from the first position on. Attention reads the whole cache at each step."""
    length, steps = side.size(256, 8), side.size(255 // (REPEATS + 1), 2)
    kind = loops.Decoder if side.name == "ours" else loops.PeerDecoder
    with torch.no_grad():
        decoder = kind(side.model(name, format), format, length, side.device)
        # The second token also checks the cache and the rotary embedding.
        for position in range(2):
            result = decoder.logits(
                *(torch.tensor([each], device=side.device) for each in (position + 1, position))
            )
        stream = decoder.generate([1])
        next(stream)  # which captures the graph
    return Work(torch.no_grad()(lambda: [next(stream) for _ in range(steps)]), steps, result)


def generate(name: str, compiles: bool, weights: str | None, side: Side) -> Work:
    """Greedy tokens after a prompt of 32, whose time is included. With a static cache it compiles."""
    model = side.converted(side.model(name, weights), weights)
    prompt, count = side.tokens(model, 1, side.size(32, 4)), side.size(128 if compiles else 64, 3)
    options: dict[str, Any] = {"attention_mask": torch.ones_like(prompt), "max_new_tokens": count}
    if compiles:
        options["cache_implementation"] = "static"
    if compiles and side.device == "cpu":
        options["compile_config"] = transformers.CompileConfig(fullgraph=True, backend="aot_eager", mode=None)
        options["compile_config"]._compile_all_devices = True
    # Both sides must choose the same tokens for their logits to be comparable.
    ascending = torch.arange(model.config.vocab_size, dtype=torch.float32, device=side.device)[None]
    choose_last = transformers.LogitsProcessorList([lambda _tokens, _scores: ascending])
    checked = model.generate(
        prompt, **options, logits_processor=choose_last, output_logits=True, return_dict_in_generate=True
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
    model, batch = side.converted(side.model(name, auto="AutoModel")), side.size(batch, min(batch, 2))
    if name == "vit":
        shape = batch, 3, model.config.image_size, model.config.image_size
        pixels = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        inputs = {"pixel_values": pixels.to(side.device, torch.bfloat16)}
    else:
        names = ("input_ids", "decoder_input_ids") if name == "t5" else ("input_ids",)
        inputs = dict.fromkeys(names, side.tokens(model, batch, side.size(128, 4)))
    calls = side.size(10, 1)

    @torch.no_grad()
    def run() -> Any:
        for _ in range(calls):
            result = model(**inputs)[0]
        return result

    return Work(run, calls * batch, run())


class Row(NamedTuple):
    prepare: Callable[[Side], Work]
    unit: str = "tokens"
    tolerance: float = 0.1  # of the relative difference. Unrelated results have 1.4


def _rows() -> dict[str, Row]:
    partial, rows = functools.partial, {}
    for name in ("1b", "8b"):
        for format in ("bf16", "int4"):
            rows[f"loop-{name}-{format}"] = Row(partial(loop, name, format))
    for name, tolerance in (("1b", 0.1), ("moe", 0.3)):  # rounding sends some tokens to other experts
        rows[f"eager-{name}"] = Row(partial(generate, name, False, None), tolerance=tolerance)
        rows[f"compiled-{name}"] = Row(partial(generate, name, True, None), tolerance=tolerance)
        rows[f"train-{name}"] = Row(partial(train, name), tolerance=tolerance)
    rows["eager-1b-int4"] = Row(partial(generate, "1b", False, "int4"))  # beside bf16
    for name in ("bert", "vit", "t5"):
        for batch in (1, 64):
            rows[f"{name}-{batch}"] = Row(partial(encode, name, batch), "inputs")
    return rows


ROWS = _rows()


class Outcome(NamedTuple):
    rate: float  # the median
    spread: float  # between the slowest and the fastest run, as a share of the median
    result: Any  # in NumPy, because a tensor would not outlive its process


def _seconds(run: Callable[[], object], device: str) -> float:
    """By the host's clock, because many rows are bound by the host."""
    start = time.perf_counter()
    run()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(row: Row, side: Side) -> Outcome:
    torch.compiler.reset()  # which frees the CUDA graphs of the row before
    gc.collect()
    torch.cuda.empty_cache()
    work = row.prepare(side)
    times = [_seconds(work.run, side.device) for _ in range(side.size(1 + REPEATS, 1))][-REPEATS:]
    median = statistics.median(times)
    return Outcome(
        work.amount / median, (max(times) - min(times)) / median, work.result.float().cpu().numpy()
    )


def run_row(name: str, sides: list[Side], call: Callable[..., Outcome]) -> bool:
    """`call` is that of a Worker."""
    row, start, outcomes = ROWS[name], time.perf_counter(), []
    line, verdict = f"{name:14}", ""
    for side in sides:
        line += f"{side.name} "
        try:
            outcomes.append(call(measure, row, side))
            line += f"{outcomes[-1].rate:9.1f} {row.unit}/s, spread {outcomes[-1].spread:.0%}  "
        except WorkerError as error:
            line, verdict = f"{line}{error}  ", " FAILED"
    if len(outcomes) == 2:
        theirs, ours = outcomes
        difference = timing.relative_error(torch.from_numpy(ours.result), torch.from_numpy(theirs.result))
        line += f"ratio {ours.rate / theirs.rate:.2f}  difference {difference:.1e}  "
        verdict = "" if difference < row.tolerance else " WRONG"
    print(f"{line}({time.perf_counter() - start:.0f} s){verdict}", flush=True)
    return not verdict


def _compile(name: str, side: Side) -> None:
    # The layers of a loop share their compiled code.
    ROWS[name].prepare(side._replace(layers=1) if name.startswith("loop-") else side)


def warm(names: list[str], sides: list[Side], timeout: float) -> bool:
    """Fills the caches that Inductor, Triton and Humming keep on disk, with all compilations at once."""
    compiled = [name for name in names if name.startswith(("loop-", "compiled-"))]
    workers = {(name, side): Worker(timeout) for name in compiled for side in sides}
    start, succeeded = time.perf_counter(), True
    with contextlib.ExitStack() as stack:
        for job, worker in workers.items():
            stack.callback(worker.close)
            worker.submit(_compile, *job)
        for (name, side), worker in workers.items():
            try:
                worker.result()
                outcome = "is compiled"
            except WorkerError as error:
                outcome, succeeded = f"{error} FAILED", False
            print(f"{name:14}{side.name} {outcome}  (after {time.perf_counter() - start:.0f} s)", flush=True)
    return succeeded


def _parse() -> tuple[argparse.Namespace, list[str], str]:
    parser = timing.parser_with_device(__doc__)
    parser.add_argument(
        "rows", nargs="*", default=["*"], help=f"names or glob patterns of: {', '.join(ROWS)}"
    )
    parser.add_argument(
        "--layers", type=int, help="in each model; default: as in the real one, and 4 with experts"
    )
    parser.add_argument("--side", choices=["peer", "ours"], help="run only this one")
    parser.add_argument(
        "--warm", action="store_true", help="time nothing, but compile the rows in parallel for a later run"
    )
    parser.add_argument(
        "--timeout", type=float, default=240, help="seconds for one side of a row; default: %(default)s"
    )
    arguments, names = parser.parse_args(), []
    for pattern in arguments.rows:
        names += fnmatch.filter(ROWS, pattern) or parser.error(f"no row is named {pattern}")
    return arguments, list(dict.fromkeys(names)), timing.chosen_device(parser, arguments)


def main() -> int:
    arguments, names, device = _parse()
    sides = [
        Side(name, device, arguments.layers) for name in ("peer", "ours") if arguments.side in (name, None)
    ]
    if arguments.warm:
        return 0 if warm(names, sides, arguments.timeout) else 1
    with contextlib.closing(Worker(arguments.timeout)) as worker:
        outcomes = [run_row(name, sides, worker.call) for name in names]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

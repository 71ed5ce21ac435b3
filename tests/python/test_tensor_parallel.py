"""Converted and quantized layers under tensor and expert parallelism and FSDP2: two processes on gloo."""

import copy
import datetime
import functools
import math
import os

import pytest
import tilewright
import torch
import torch.distributed as dist
from families import TOKENS, logits_of, tiny
from layers import Recorder, count_gemms, small_llama
from linear_reference import assert_near
from torch.testing import assert_close

convert = functools.partial(tilewright.nn.convert, arch="sm90")


def check_column_then_row(mesh):
    from torch.distributed.tensor.debug import CommDebugMode
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    torch.manual_seed(0)
    whole = torch.nn.Sequential(torch.nn.Linear(10, 24), torch.nn.GELU(), torch.nn.Linear(24, 7))
    x = torch.randn(2, 5, 10, requires_grad=True)
    wanted = whole(x)
    wanted_gradients = torch.autograd.grad(wanted.square().sum(), [x, *whole.parameters()])

    def split(model):
        return parallelize_module(model, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})

    fused = convert(copy.deepcopy(whole))
    fused[0].activation, fused[1] = "gelu", torch.nn.Identity()
    for model in (
        split(convert(copy.deepcopy(whole))),
        convert(split(copy.deepcopy(whole))),
        split(fused),
    ):
        assert [type(model[i]) for i in (0, 2)] == [tilewright.nn.Linear] * 2
        assert [model[i].weight.to_local().shape for i in (0, 2)] == [(12, 10), (7, 12)]
        with CommDebugMode() as traffic:
            result = model(x)
        # One sum of the partial results; a layer that gathered its weight would show here.
        counts = {str(op): count for op, count in traffic.get_comm_counts().items()}
        assert counts == {"c10d_functional.all_reduce": 1}
        assert_close(result, wanted)
        assert count_gemms(model, x) == (2, 0)
        x.grad = None
        result.square().sum().backward()
        assert all(model[i].weight.grad.placements == model[i].weight.placements for i in (0, 2))
        assert_close([x.grad, *(p.grad.full_tensor() for p in model.parameters())], list(wanted_gradients))


def check_fully_sharded(mesh):
    from torch.distributed.fsdp import fully_shard

    torch.manual_seed(0)
    model, x = torch.nn.Sequential(torch.nn.Linear(10, 6)), torch.randn(3, 10)
    wanted = model(x)
    fully_shard(model[0], mesh=mesh)
    assert count_gemms(convert(model), x) == (1, 0)
    assert_close(model(x), wanted)
    assert count_gemms(tilewright.nn.revert(model), x) == (0, 1)


def check_transformers(folder):
    import transformers

    load, tokens = transformers.AutoModelForCausalLM.from_pretrained, torch.tensor([[3, 1, 4, 1]])
    model = load(folder, distributed_config=transformers.distributed.DistributedConfig(tp_size=2))
    assert "forward" in vars(model.model.layers[0].mlp.up_proj)
    wanted = load(folder)(tokens).logits
    convert(model, batch_invariant=True)
    for records in (True, False):  # with DTensors, and with their local shards
        with torch.set_grad_enabled(records):
            assert count_gemms(model, tokens) == (7 + 1, 0)
            assert_close(model(tokens).logits, wanted)
    assert count_gemms(tilewright.nn.revert(model), tokens) == (0, 7 + 1)


def check_quantized_columns_then_rows(mesh):
    """The last layer's shards differ in size."""
    from torch.distributed.tensor.debug import CommDebugMode
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    def split(model, *styles):
        return parallelize_module(model, mesh, {str(2 * i): each for i, each in enumerate(styles)})

    def make(seed):
        torch.manual_seed(seed)
        layers = torch.nn.Linear(10, 64), torch.nn.GELU(), torch.nn.Linear(64, 10), torch.nn.Tanh()
        return torch.nn.Sequential(*layers, torch.nn.Linear(10, 7))

    def quantized(seed):
        gathered = ColwiseParallel(output_layouts=dist.tensor.Replicate())
        return convert(split(make(seed), ColwiseParallel(), RowwiseParallel(), gathered), weights="int4")

    model, whole, x = quantized(0), make(0), torch.randn(2, 5, 10, requires_grad=True)
    assert [model[i].weight.shape for i in (0, 2, 4)] == [(32, 10), (10, 32), (4 - dist.get_rank(), 10)]
    state = {name: each.full_tensor().float() for name, each in model.state_dict().items()}
    assert_near(state["2.weight"], whole[2].weight, 0.15)
    whole.load_state_dict(state)
    with CommDebugMode() as traffic:
        result = model(x.detach())
    assert traffic.get_total_counts() == 2  # the sum of the partial results, and the last layer's gather
    assert_near(result, whole(x), 5e-3)  # the state dict is rounded to 16 bits
    ours, theirs = (
        torch.autograd.grad(each(x).square().sum(), [x, each[0].bias, each[2].bias])
        for each in (model, whole)
    )
    for got, wanted in zip((ours[0], *(each.full_tensor() for each in ours[1:])), theirs, strict=True):
        assert_near(got, wanted, 1e-2)

    other = quantized(1)
    other.load_state_dict(
        split(make(0), ColwiseParallel(), RowwiseParallel(), ColwiseParallel()).state_dict()
    )
    assert torch.equal(other(x), result)
    with pytest.raises(ValueError, match="apply tensor parallelism before quantizing"):
        split(convert(make(0), weights="int4"), ColwiseParallel())(x)


def embedding_gradient(model):
    """It has passed through every layer."""
    embedded = torch.linspace(-9, 9, TOKENS.numel() * model.config.hidden_size).sin().view(*TOKENS.shape, -1)
    return torch.autograd.grad(model(inputs_embeds=embedded.requires_grad_(), labels=TOKENS).loss, embedded)[
        0
    ]


def check_sharded_by_transformers(folder, weights, **sizes):
    """The shards hold whole groups of mxfp4, so their values are those of the whole weights."""
    import transformers

    load = transformers.AutoModelForCausalLM.from_pretrained
    config = transformers.distributed.DistributedConfig(**sizes)
    model, whole = convert(load(folder, distributed_config=config), weights=weights), load(folder)
    if weights:
        convert(whole, weights=weights)
    found = tilewright.nn.report(model)
    assert not found.handed_to_pytorch
    assert found.quantized == tilewright.nn.report(whole).quantized
    with Recorder() as recorder:
        assert_near(logits_of(model), logits_of(whole), 1e-4)
    assert_near(embedding_gradient(model), embedding_gradient(whole), 1e-4)
    if "ep_size" in sizes:
        assert torch.ops.tilewright.experts.default in recorder.seen
    if weights:
        layers = [each.model.layers[0] for each in (model, whole)]
        ours, theirs = (
            each.mlp.experts.down_proj if "ep_size" in sizes else each.mlp.down_proj.weight for each in layers
        )
        assert 2 * math.prod(ours.shape) == math.prod(theirs.shape)
        model.save_pretrained(folder / weights)
        dist.barrier()
        assert_near(logits_of(load(folder / weights)), logits_of(whole), 1e-4)


def check_whole_model_fully_sharded(mesh, family, weights, converts_first):
    from torch.distributed.fsdp import fully_shard

    model, whole = tiny(family), convert(tiny(family), weights=weights) if weights else tiny(family)
    if converts_first:
        convert(model, weights=weights)
    for each in (*model.model.layers, model):
        fully_shard(each, mesh=mesh)
    if not converts_first:
        with pytest.raises(ValueError, match="quantize before fully_shard"):
            convert(model, weights="int4")
        convert(model)
    with Recorder() as recorder:
        model(TOKENS, labels=TOKENS).loss.backward()
    assert {torch.ops.tilewright.mlp_keeping.default, torch.ops.tilewright.experts_keeping.default} & {
        *recorder.seen
    }
    whole(TOKENS, labels=TOKENS).loss.backward()
    for ours, theirs in zip(model.parameters(), whole.parameters(), strict=True):
        assert_near(ours.grad.full_tensor(), theirs.grad, 1e-4)
    assert_near(logits_of(model), logits_of(whole), 1e-5)


def check_rank(rank, folder):
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": "2"}
    timeout = datetime.timedelta(minutes=5)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, world_size=2, rank=rank)
    mesh = dist.device_mesh.init_device_mesh("cpu", (2,))
    check_column_then_row(mesh)
    check_fully_sharded(mesh)
    check_transformers(folder)
    check_quantized_columns_then_rows(mesh)
    check_sharded_by_transformers(folder / "qwen2", "mxfp4", tp_size=2)
    for family, weights in (("mixtral", None), ("mixtral", "mxfp4"), ("gpt_oss", "mxfp4")):
        check_sharded_by_transformers(folder / family, weights, tp_size=2, ep_size=2)
    check_whole_model_fully_sharded(mesh, "llama", None, converts_first=True)
    check_whole_model_fully_sharded(mesh, "mixtral", None, converts_first=False)
    check_whole_model_fully_sharded(mesh, "llama", "int4", converts_first=True)
    check_whole_model_fully_sharded(mesh, "mixtral", "int4", converts_first=True)
    dist.destroy_process_group()


@pytest.mark.skipif(not dist.is_available(), reason="this PyTorch has no torch.distributed")
def test_two_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # transformers would give each rank a GPU
    small_llama(layers=1).save_pretrained(tmp_path)
    for family in ("qwen2", "mixtral", "gpt_oss"):
        tiny(family, inner=64, num_key_value_heads=2).save_pretrained(tmp_path / family)
    torch.multiprocessing.spawn(check_rank, args=(tmp_path,), nprocs=2)

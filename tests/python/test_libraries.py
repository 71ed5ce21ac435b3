"""Converted models with Hugging Face's transformers, Accelerate and PEFT."""

import copy

import pytest
import torch
from layers import count_gemms, mlp, simulated, small_llama
from tilewright.nn import Linear, convert, report, revert
from torch.testing import assert_close

accelerate, peft, transformers = map(pytest.importorskip, ("accelerate", "peft", "transformers"))

TOKENS, X = torch.tensor([[3, 1, 4, 1]]), torch.randn(3, 8)


@torch.no_grad()
def test_a_model_with_layers_on_disk(tmp_path):
    original = small_llama(layers=2)
    original.save_pretrained(tmp_path)
    places = {f"model.{name}": "cpu" for name in ("embed_tokens", "rotary_emb", "layers.1", "norm")}
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path,
        device_map=places | {"model.layers.0": "disk", "lm_head": "disk"},
        offload_folder=tmp_path / "offloaded",
    )
    simulated(model, batch_invariant=True)
    assert (len(report(model).converted), report(model).left) == (15, {})
    assert count_gemms(model, TOKENS) == (15, 0)
    assert_close(model(TOKENS).logits, original(TOKENS).logits)
    assert count_gemms(revert(model), TOKENS) == (0, 15)


def test_accelerates_hooks_come_and_go():
    model = mlp()
    accelerate.hooks.add_hook_to_module(model[0], accelerate.hooks.ModelHook())
    assert count_gemms(copy.deepcopy(simulated(model)), X) == (2, 0)
    accelerate.hooks.remove_hook_from_module(model[0])
    assert count_gemms(model, X) == (2, 0)
    assert count_gemms(revert(model), X) == (0, 2)


def with_lora(model):
    torch.manual_seed(1)
    return peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["0"], init_lora_weights=False))


@pytest.mark.parametrize(
    "make",
    [lambda: convert(with_lora(simulated(mlp()))), lambda: simulated(with_lora(mlp()))],
    ids=["converted first", "adapted first"],
)
def test_lora(make):
    ours, theirs = make(), with_lora(mlp())
    assert count_gemms(ours, X) == (4, 0)
    for model in (ours, theirs):
        model(X).square().sum().backward()
    assert_close(*([p.grad for p in model.parameters() if p.requires_grad] for model in (ours, theirs)))
    assert_close(ours.merge_and_unload()(X), theirs(X))


@pytest.mark.parametrize(
    "config",
    [peft.LoraConfig(target_modules=["0"]), peft.IA3Config(target_modules=["0"], feedforward_modules=[])],
    ids=["LoRA", "IA3"],
)
def test_an_adapter_on_a_fused_activation_is_refused(config):
    with pytest.raises(ValueError, match="cannot wrap a layer with activation='silu'"):
        peft.get_peft_model(torch.nn.Sequential(Linear(8, 8, activation="silu")), config)


def test_the_report_names_the_router_of_a_mixture():
    with torch.device("meta"):
        model = transformers.MixtralForCausalLM(transformers.MixtralConfig(num_hidden_layers=1))
    assert sorted(report(convert(model)).left) == ["model.layers.0.mlp.gate"]

"""How much of transformers' decoder families convert reaches, and that their results stay."""

import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
from families import FAMILIES, TOKENS, logits_of, tiny, transformers
from layers import Recorder, count_gemms, simulated
from linear_reference import assert_near
from tilewright.nn import convert, report, revert
from torch.utils.flop_counter import FlopCounterMode


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_and_gradients(family):
    original = tiny(family)
    model = simulated(copy.deepcopy(original))
    found = report(model)
    assert all(name.endswith((".gate", ".router")) for name in found.left)
    assert not found.handed_to_pytorch
    with Recorder() as recorder:
        ours, theirs = (each(TOKENS, labels=TOKENS) for each in (model, original))
    has_experts = any("experts" in name for name in found.converted)
    assert (torch.ops.tilewright.experts_keeping.default in recorder.seen) == has_experts
    assert_near(ours.logits, theirs.logits, 1e-5)
    (ours.loss + theirs.loss).backward()
    scale = max(each.grad.norm() for each in original.parameters())
    for got, wanted in zip(model.parameters(), original.parameters(), strict=True):
        assert (got.grad - wanted.grad).norm() < 1e-4 * wanted.grad.norm() + 1e-7 * scale
    assert model.state_dict().keys() == original.state_dict().keys()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_share_of_the_weight_flops_at_full_size(family):
    config = transformers.AutoConfig.for_model(family, num_hidden_layers=2)
    with torch.device("meta"):
        model = convert(transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16))
    embedding = model.get_input_embeddings().weight
    weights = [each for name, each in model.named_parameters() if not name.endswith("bias")]
    sizes = [each.numel() for each in weights if each.ndim == 2 and each is not embedding]
    sizes += [embedding.numel()] * (model.get_output_embeddings().weight is embedding)
    sizes += [each[0].numel() * config.num_experts_per_tok for each in weights if each.ndim == 3]
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(TOKENS.to("meta"), attention_mask=torch.zeros(1, 1, 7, 7, dtype=torch.bfloat16, device="meta"))
    ours = sum(count for op, count in counter.get_flop_counts()["Global"].items() if "tilewright" in str(op))
    assert 0.99 < ours / (2 * TOKENS.numel() * sum(sizes)) <= 1


def test_the_experts_interface_serves_experts_that_where_leaves():
    model = simulated(tiny("mixtral"), where=lambda name, layer: layer.in_features > 0)
    assert "not been applied" in report(model).left["model.layers.0.mlp.experts"]
    model.set_experts_implementation("tilewright")
    assert "CPU" in report(model).handed_to_pytorch["model.layers.0.mlp.experts"]
    assert_near(logits_of(model), logits_of(tiny("mixtral")), 1e-5)
    model.model.layers[0].mlp.experts.arch = "sm90"
    with Recorder() as recorder:
        assert_near(logits_of(model), logits_of(tiny("mixtral")), 1e-5)
    assert torch.ops.tilewright.experts.default in recorder.seen


@pytest.mark.parametrize(
    ("family", "changes"), [("mixtral", {"hidden_act": "relu"}), ("gpt_oss", {"swiglu_limit": 2.0})]
)
def test_another_activation_goes_to_pytorch(family, changes):
    original = tiny(family, **changes)
    model = simulated(copy.deepcopy(original))
    assert "activation" in report(model).handed_to_pytorch["model.layers.0.mlp.experts"]
    assert_near(logits_of(model), logits_of(original), 1e-5)
    with (
        pytest.warns(UserWarning, match="does not cover"),
        pytest.raises(RuntimeError, match="batch_invariant cannot be kept"),
    ):
        logits_of(convert(model, batch_invariant=True))


def test_compiled_experts():
    model = simulated(tiny("gpt_oss"))
    block, x = model.model.layers[0].mlp, torch.randn(1, 5, 64)
    assert torch.equal(torch.compile(block, backend="aot_eager", fullgraph=True)(x)[0], block(x)[0])


class Inherits(torch.nn.Linear):
    pass


class Rewrites(torch.nn.Linear):
    def forward(self, x):
        return x @ self.weight.t() if self.bias is None else x @ self.weight.T + self.bias


class Doubles(torch.nn.Linear):
    def forward(self, x):
        return 2 * F.linear(x, self.weight, self.bias)


class ForgetsTheBias(torch.nn.Linear):
    def forward(self, x):
        return F.linear(x, self.weight)


class DependsOnItsMode(torch.nn.Linear):
    def forward(self, x):
        return F.linear(F.dropout(x, 0.5, self.training), self.weight, self.bias)


def matmul(x, weight, bias):
    return F.linear(x.detach(), weight, bias)


class HasAnotherGradient(torch.nn.Linear):
    def forward(self, x):
        return matmul(x, self.weight, self.bias)


class TakesMore(torch.nn.Linear):
    def forward(self, x, factor=1):
        return factor * F.linear(x, self.weight, self.bias)


@pytest.mark.parametrize("kind", [Inherits, Rewrites])
def test_a_subclass_that_computes_the_same(kind):
    layer, x = kind(8, 5), torch.randn(3, 8)
    wanted = layer(x)
    for each in (simulated(layer), copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert isinstance(each, kind)
        assert count_gemms(each, x) == (1, 0)
        assert_near(each(x), wanted, 1e-6)
    assert type(revert(layer)) is kind


@pytest.mark.parametrize("kind", [Doubles, ForgetsTheBias, DependsOnItsMode, HasAnotherGradient, TakesMore])
def test_any_other_subclass_is_left(kind):
    layer = simulated(kind(8, 5).eval())
    assert type(layer) is kind
    assert "may compute something else" in report(layer).left[""]

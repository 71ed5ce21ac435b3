"""Fused MLPs, attention and decoder layers: their launches, and all that must keep working around them."""

import collections
import copy
import io
import pickle

import pytest
import torch
import torch.nn.functional as F
from families import FAMILIES, TOKENS, logits_of, tiny, transformers
from layers import Recorder, simulated
from linear_reference import assert_near
from safetensors.torch import load_model, save_model
from tilewright.nn import convert, from_pretrained, report, revert
from tilewright.nn._adjacent import span_of
from torch.testing import assert_close

DECODERS = [family for family in FAMILIES if family != "falcon"]
LAYER = "model.layers.0"


def operators_of(model):
    with Recorder() as recorder:
        logits_of(model)
    return collections.Counter(each.name().partition("::")[2] for each in recorder.seen)


def launches_of(model):
    """Of the layers' kernels. The head is one more `matmul`."""
    seen = operators_of(model)
    return seen["linear_joined"] + seen["linear"] + seen["experts"] + seen["matmul"] - 1


def qkv_of(model, name="weight"):
    attention = model.model.layers[0].self_attn
    return [getattr(each, name) for each in (attention.q_proj, attention.k_proj, attention.v_proj)]


def pair(family="llama", **changes):
    original = tiny(family, **changes)
    return simulated(copy.deepcopy(original)), original


def gradients_of(model):
    model.zero_grad()
    model(TOKENS, labels=TOKENS, use_cache=False).loss.backward()
    return torch.cat([each.grad.flatten() for each in model.parameters() if each.requires_grad])


@pytest.mark.parametrize("weights", [None, "int8"])
@pytest.mark.parametrize("family", DECODERS)
def test_a_layer_takes_four_calls_or_three_with_experts(family, weights):
    original = tiny(family)
    model = simulated(copy.deepcopy(original), weights=weights)
    found, has_experts = report(model), "experts" in str(FAMILIES[family])
    assert not found.unfused
    assert {LAYER, f"{LAYER}.self_attn", "model.norm"} < found.fused.keys()
    assert launches_of(model) == (3 if has_experts else 4)
    assert operators_of(model)["silu"] == operators_of(model)["gelu"] == 0
    assert_near(logits_of(model), logits_of(original), 0.05 if weights else 1e-5)


def test_the_norms_and_residuals_of_llama_are_inside_the_gemms():
    model, _ = pair(num_hidden_layers=2)
    seen, shallower = operators_of(model), operators_of(pair()[0])
    assert seen["rsqrt"] + seen["_fused_rms_norm"] == 1  # the last norm
    assert seen["add.Tensor"] - shallower["add.Tensor"] == 2  # of the rotary embedding


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["qwen2", "gemma3_text"])
def test_16_bits_are_as_exact_as_before(family, dtype):
    model, original = pair(family, dtype=dtype)
    exact = logits_of(copy.deepcopy(original).double())
    assert launches_of(model) == 4
    assert (logits_of(model) - exact).norm() < 1.5 * (logits_of(original) - exact).norm()


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generate(cache):
    prompts = torch.tensor([[3, 1, 4], [0, 5, 9]])
    options = {"attention_mask": prompts > 0, "max_new_tokens": 3, "cache_implementation": cache}
    ours, theirs = (
        each.generate(prompts, **options, output_logits=True, return_dict_in_generate=True)
        for each in pair("qwen2")
    )
    assert_near(torch.stack(ours.logits), torch.stack(theirs.logits), 1e-5)


@pytest.mark.parametrize(("family", "weights"), [("qwen2", None), ("gemma2", "int4"), ("mixtral", None)])
def test_compiled_inference_is_fused(family, weights):
    model, graphs = simulated(tiny(family), weights=weights), []

    def backend(graph, _):
        graphs.append([str(node.target) for node in graph.graph.nodes])
        return graph

    torch.compiler.reset()
    assert_near(logits_of(torch.compile(model, backend=backend, fullgraph=True)), logits_of(model), 1e-6)
    assert sum(each.startswith("tilewright.") for each in graphs[0]) == 1 + launches_of(model)


def test_compiled_training():
    model, original = pair()
    torch.compiler.reset()
    model.compile(backend="aot_eager", fullgraph=True)
    assert_near(gradients_of(model), gradients_of(original), 1e-5)


@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing(reentrant):
    model, original = pair()
    model.train().gradient_checkpointing_enable({"use_reentrant": reentrant})
    with Recorder() as recorder:
        assert_near(gradients_of(model), gradients_of(original), 1e-5)
    assert recorder.seen.count(torch.ops.tilewright.mlp_keeping.default) + reentrant == 2


@pytest.mark.parametrize("family", ["llama", "mixtral"])
def test_autocast(family):
    with torch.autocast("cpu"):
        ours, theirs = pair(family, experts_implementation="eager")
        assert_near(logits_of(ours), logits_of(theirs), 0.03)
    with torch.autocast("cpu"):
        assert_near(gradients_of(ours), gradients_of(theirs), 0.05)


@pytest.mark.parametrize("family", ["gemma", "mixtral", "gpt_oss"])
def test_second_derivatives(family):
    results = []
    for model in pair(family, attn_implementation="eager", experts_implementation="eager"):
        parameters = list(model.parameters())
        first = torch.autograd.grad(model(TOKENS, labels=TOKENS).loss, parameters, create_graph=True)
        second = torch.autograd.grad(sum(each.square().sum() for each in first), parameters)
        results.append([torch.cat([each.flatten() for each in grads]) for grads in (first, second)])
    for ours, theirs in zip(*results, strict=True):
        assert_near(ours, theirs, 1e-4)


@pytest.mark.parametrize("weights", [None, "int8"])
def test_every_hook_sees_and_changes_what_it_did(weights):
    model, original = simulated(tiny("qwen2"), weights=weights), tiny("qwen2")
    for name, _ in original.model.layers[0].named_modules():
        results = []
        for each in (model, original):
            seen = []

            def double(_module, _inputs, output, seen=seen):
                seen.append(output[0] if isinstance(output, tuple) else output)
                return (2 * output[0], *output[1:]) if isinstance(output, tuple) else 2 * output

            with each.model.layers[0].get_submodule(name).register_forward_hook(double):
                results.append([logits_of(each), *seen])
        assert len(results[0]) == 2
        for ours, theirs in zip(*results, strict=True):
            assert_near(ours, theirs, 0.05 if weights else 1e-5)
    assert launches_of(model) == 4


def test_other_observers():
    model, original = pair()
    mlp, seen = model.model.layers[0].mlp, []
    with mlp.up_proj.register_full_backward_hook(lambda *_: seen.append("backward")):
        assert report(model).unfused == {f"{LAYER}.mlp": "up_proj has a hook or a wrapped forward"}
        gradients_of(model)
    with torch.nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(module)):
        logits_of(model)
    assert {"backward", mlp.up_proj, mlp.act_fn} < set(seen)
    ours, theirs = (each(TOKENS, output_hidden_states=True).hidden_states for each in (model, original))
    assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


CHANGES = {
    "data": lambda layer: setattr(layer.self_attn.k_proj.weight, "data", layer.self_attn.k_proj.weight * 2),
    "in place": lambda layer: layer.self_attn.v_proj.weight.data.neg_(),
    "bias": lambda layer: setattr(layer.self_attn.v_proj, "bias", torch.nn.Parameter(torch.ones(32))),
    "no bias": lambda layer: setattr(layer.self_attn.v_proj, "bias", None),
    "new bias": lambda layer: setattr(layer.mlp.up_proj, "bias", torch.nn.Parameter(torch.ones(96))),
    "tie": lambda layer: setattr(layer.mlp.up_proj, "weight", layer.mlp.gate_proj.weight),
    "activation": lambda layer: setattr(layer.mlp, "act_fn", torch.nn.Tanh()),
    "norm": lambda layer: setattr(layer, "input_layernorm", torch.nn.Identity()),
    "epsilon": lambda layer: setattr(layer.post_attention_layernorm, "variance_epsilon", 5.0),
    "mlp": lambda layer: setattr(layer, "mlp", torch.nn.Identity()),
    "parametrization": lambda layer: torch.nn.utils.parametrize.register_parametrization(
        layer.self_attn.o_proj, "weight", torch.nn.ReLU()
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_after_conversion_takes_effect(change):
    model, original = pair("qwen2")
    before = logits_of(model)
    for each in (model, original):
        change(each.model.layers[0])
    assert (logits_of(original) - before).norm() > 1e-3 * before.norm()
    assert_near(logits_of(model), logits_of(original), 1e-5)
    assert_near(gradients_of(model), gradients_of(original), 1e-4)


def test_adjacent_weights_look_separate(tmp_path):
    model, original = pair("qwen2")
    assert torch.equal(span_of(qkv_of(model)), torch.cat(qkv_of(original)))
    assert span_of(qkv_of(model, "bias")) is not None
    save_model(model, tmp_path / "weights")  # which refuses a tensor that is a part of its storage
    load_model(original, tmp_path / "weights")
    model.save_pretrained(tmp_path)
    assert_close(transformers.AutoModelForCausalLM.from_pretrained(tmp_path).state_dict(), model.state_dict())
    assert span_of(qkv_of(model.bfloat16())).dtype == torch.bfloat16
    assert all(each.untyped_storage().resizable() for each in revert(model).parameters())


def test_the_biases_of_joined_quantized_layers_are_read_in_place_and_trained():
    model, original = simulated(tiny("qwen2"), weights="int8"), tiny("qwen2")
    assert span_of(qkv_of(model, "bias")) is not None
    for each in (model, original):
        qkv_of(each, "bias")[2].data.neg_()
        gradients_of(each)
    assert_near(logits_of(model), logits_of(original), 0.05)
    assert_near(*(torch.cat([bias.grad for bias in qkv_of(each, "bias")]) for each in (model, original)), 0.1)


def test_weights_that_share_memory_stay_where_they_are():
    model = tiny("llama", num_hidden_layers=2)
    first, second = (each.self_attn.k_proj.weight for each in model.model.layers)
    second.data = first.data
    wanted = logits_of(model)
    assert_near(logits_of(simulated(model)), wanted, 1e-5)
    assert first.data_ptr() == second.data_ptr()


@pytest.mark.parametrize("weights", [None, "int4"])
@pytest.mark.parametrize("family", ["qwen2", "mixtral"])
def test_copies_are_fused(family, weights):
    model = simulated(tiny(family), weights=weights)
    for each in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert launches_of(each) == launches_of(model)
        assert_near(logits_of(each), logits_of(model), 1e-6)


@pytest.mark.parametrize("family", ["gemma3_text", "gpt_oss"])
def test_revert_leaves_no_trace(family):
    model, original = pair(family)
    for ours, theirs in zip(revert(model).modules(), original.modules(), strict=True):
        assert (type(ours), vars(ours).keys()) == (type(theirs), vars(theirs).keys())
    assert torch.equal(logits_of(model), logits_of(original))


def test_where_and_the_settings_decide_what_is_fused():
    model = simulated(tiny("llama"), where=lambda name, _: "mlp" in name)
    assert report(model).fused.keys() == {f"{LAYER}.mlp"}
    assert len(report(simulated(model)).fused) == 6
    assert launches_of(convert(convert(model, fuse=False))) == 7
    assert launches_of(convert(model, fuse=True)) == 4
    assert launches_of(convert(model, precision="tf32")) == 7  # which `linear` lacks
    assert not report(convert(model, precision=None, batch_invariant=True)).fused


def test_the_cpu_is_pytorchs_without_an_arch():
    for family in ("llama", "mixtral"):
        assert torch.equal(logits_of(convert(tiny(family))), logits_of(tiny(family)))


@pytest.mark.parametrize("weights", [None, "int8"])
def test_adapters(weights):
    peft = pytest.importorskip("peft")
    models = []
    for each in (simulated(tiny("llama"), weights=weights), tiny("llama")):
        torch.manual_seed(1)
        config = peft.LoraConfig(target_modules=["q_proj", "down_proj"], init_lora_weights=False)
        models.append(peft.get_peft_model(each, config))
    tolerance = 0.1 if weights else 1e-5
    assert_near(*map(logits_of, models), tolerance)
    assert_near(*map(gradients_of, models), tolerance)
    if weights is None:
        merged = models[0].merge_and_unload()
        assert launches_of(merged) == 4
        assert_near(logits_of(merged), logits_of(models[1]), 1e-5)
    else:  # the adapted layer does not multiply by the rows of K and V too
        assert [type(each).__name__ for each in qkv_of(models[0].base_model.model)] == ["Weight"] * 3


@pytest.mark.parametrize("format", ["bf16", "fp8", "fp8_block", "int8", "int4", "mxfp4", "nvfp4"])
def test_joining_changes_no_quantized_value(format, tmp_path):
    sizes = {"dtype": torch.bfloat16, "hidden": 128, "inner": 128, "num_key_value_heads": 2}
    joined, apart = (simulated(tiny("llama", **sizes), weights=format, fuse=fuse) for fuse in (True, False))
    assert (launches_of(joined), launches_of(apart)) == (4, 7)
    for ours, theirs in zip(joined.state_dict().values(), apart.state_dict().values(), strict=True):
        assert torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8))
    assert torch.equal(qkv_of(joined)[1].to_dense(), qkv_of(apart)[1].to_dense())
    assert_near(logits_of(joined), logits_of(apart), 0.02)
    joined.load_state_dict(apart.state_dict())
    joined.save_pretrained(tmp_path)
    assert launches_of(joined) == launches_of(from_pretrained(tmp_path, weights=format, arch="sm90")) == 4


def test_blocks_that_cannot_be_joined_are_reported():
    model = simulated(tiny("llama"), weights="fp8_block")
    assert set(report(model).unfused.values()) == {"its quantized weights cannot be joined"}
    assert_near(logits_of(model), logits_of(tiny("llama")), 0.15)


@pytest.mark.parametrize(("family", "fused"), [("bert", 1), ("vit", 1), ("t5", 7)])
@torch.no_grad()
def test_models_that_are_no_decoders(family, fused):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    more = {"vit": {"image_size": 32}, "t5": {"d_ff": 32, "num_decoder_layers": 1}}.get(family, {})
    config = transformers.AutoConfig.for_model(family, vocab_size=24, **sizes, **more)
    model, tokens = transformers.AutoModel.from_config(config).eval(), TOKENS.repeat(2, 1)
    inputs = {"pixel_values": torch.randn(2, 3, 32, 32)} if family == "vit" else {"input_ids": tokens}
    inputs |= {"decoder_input_ids": tokens} if family == "t5" else {}
    wanted = model(**inputs)[0]
    assert len(report(simulated(model)).fused) == fused
    assert_near(model(**inputs)[0], wanted, 1e-5)


class Gated(torch.nn.Module):
    """Its names are not those of transformers."""

    def __init__(self, activation=torch.nn.GELU):
        super().__init__()
        self.a, self.b, self.c = (torch.nn.Linear(8, 8, bias=False) for _ in range(3))
        self.f = activation()

    def forward(self, tokens):
        gate = self.f(self.b(tokens))
        return self.a(self.c(tokens) * gate)


class Scaled(Gated):
    def forward(self, x):
        return self.a(self.f(self.b(x)) * self.c(x)) * 2


class DropsOut(Gated):
    def forward(self, x):
        if self.training:
            x = F.dropout(x)
        return self.a(self.f(self.b(x)) * self.c(x))


class Decorated(Gated):
    forward = torch.no_grad()(Gated.forward)


class HasAnotherGradient(torch.nn.Module):
    def forward(self, x):
        return x * torch.sigmoid(x.detach())


class ReadsItsInput(Gated):
    def forward(self, x):
        q, k, v = self.a(x).view(-1, 8), self.b(x).view(-1, 8), self.c(x).view(-1, 8)
        return q * k * v + x


class NeedsDenseRows(Gated):
    def forward(self, x):
        q, k, v = self.a(x).view(-1, 8), self.b(x).view(-1, 8), self.c(x).view(-1, 8)
        return q.view(-1) * k.view(-1) * v.view(-1)


def test_a_pattern_is_known_by_its_code():
    module, x = Gated(), torch.randn(3, 8)
    wanted = module(x)
    assert report(simulated(module)).fused == {"": "a gated MLP"}
    with Recorder() as recorder:
        assert_close(module(x), wanted)
    assert torch.ops.tilewright.mlp_keeping.default in recorder.seen
    assert_close(module(tokens=x), wanted)
    assert_close(torch.fx.symbolic_trace(module)(x), wanted)
    assert_close(torch.vmap(module)(x), wanted)
    assert "tilewright.matmul" in str(torch.export.export(module, (x,)))
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(module), file)
    assert_close(torch.jit.load(io.BytesIO(file.getvalue()))(x), wanted)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        *(
            (kind(), "not seen to have")
            for kind in (Scaled, DropsOut, Decorated, ReadsItsInput, NeedsDenseRows)
        ),
        *((Gated(kind), "activation") for kind in (torch.nn.Mish, torch.nn.PReLU, HasAnotherGradient)),
    ],
)
def test_a_doubtful_module_is_left(module, cause):
    kind = type(module.eval())
    assert cause in report(simulated(module)).unfused[""]
    assert type(module) is kind


class Norm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.tiny = torch.nn.Parameter(torch.randn(8)), 1e-6

    def forward(self, x):
        return self.weight * x / (x.square().mean(-1, keepdim=True) + self.tiny).sqrt()


class EpsilonOutside(Norm):
    def forward(self, x):
        return self.weight * x / (x.square().mean(-1, keepdim=True).sqrt() + self.tiny)


class Centered(Norm):
    def forward(self, x):
        x = x - x.mean(-1, keepdim=True)
        return self.weight * x / (x.square().mean(-1, keepdim=True) + self.tiny).sqrt()


class OtherAxis(Norm):
    def forward(self, x):
        return self.weight * x / (x.square().mean(1, keepdim=True) + self.tiny).sqrt()


@pytest.mark.parametrize("kind", [Norm, EpsilonOutside, Centered, OtherAxis])
def test_a_norm_is_known_by_its_values(kind):
    model, x = torch.nn.Sequential(kind(), torch.nn.Linear(8, 8)), torch.randn(2, 3, 8)
    wanted = model(x)
    assert ("0" in report(simulated(model)).fused) == (kind is Norm)
    assert_close(model(x), wanted)

"""tilewright.Weight: its values, its size, its files, and what it refuses."""

import copy
import json
import pickle

import ml_dtypes
import numpy as np
import pytest
import tilewright
import torch
from safetensors.torch import load_file, save_file
from tilewright import Weight

# A format's options, its bits for each element, and its error on normal data.
FORMATS = [
    ("bf16", {}, 16, 0),
    ("f16", {}, 16, 1e-6),
    ("fp8", {}, 8, 0.03),
    ("fp8_block", {}, 8, 0.03),
    ("int8", {}, 8, 0.01),
    ("int4", {}, 4 + 16 / 128, 0.12),
    ("int4", {"group_size": 32}, 4.5, 0.1),
    ("int4", {"group_size": 64, "zero_points": True}, 4 + 20 / 64, 0.1),
    ("int4", {"group_size": 256, "zero_points": True}, 4 + 20 / 128, 0.12),
    ("int4", {"group_size": None}, 4, 0.15),
    ("int4", {"group_size": None, "zero_points": True}, 4, 0.14),
    ("mxfp4", {}, 4.25, 0.13),
    ("nvfp4", {}, 4.5, 0.1),
]
each_format = pytest.mark.parametrize(("format", "options"), [row[:2] for row in FORMATS])


def normal(*shape, dtype=torch.bfloat16, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


@pytest.mark.parametrize(("format", "options", "bits", "error"), FORMATS)
def test_size_and_error(format, options, bits, error):
    w = normal(64, 1024)
    weight = Weight.from_dense(w, format, **options)
    assert (weight.shape, weight.format) == ((64, 1024), format)
    assert w.numel() * bits / 8 <= weight.nbytes <= w.numel() * bits / 8 * 1.016 + 4 * 64 + 128
    assert (weight.to_dense().float() - w).norm() <= error * w.float().norm()


@each_format
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("tokens", [32, 136])  # mma.sync and wgmma
def test_to_dense_is_exactly_what_it_multiplies_by(format, options, dtype, tokens):
    if format in ("bf16", "f16"):
        dtype = torch.bfloat16 if format == "bf16" else torch.float16
    weight = Weight.from_dense(normal(21, 136, dtype=dtype) / 32, format, **options)
    rows = torch.cat([tilewright.linear(x, weight) for x in torch.eye(136, dtype=dtype).split(tokens)])
    assert torch.equal(rows.T, weight.to_dense().to(dtype))


@each_format
@pytest.mark.parametrize("shape", [(16, 256), (135, 301), (3, 9, 70), (1, 1)])
def test_a_saved_weight_loads_with_the_same_values(format, options, shape, tmp_path):
    weight = Weight.from_dense(normal(*shape, dtype=torch.float16), format, **options)
    weight.save(tmp_path / "w.safetensors", "layer")
    for again in (Weight.load(tmp_path / "w.safetensors", "layer"), pickle.loads(pickle.dumps(weight))):
        assert (again.shape, again.format, again.nbytes) == (shape, format, weight.nbytes)
        assert torch.equal(again.to_dense(), weight.to_dense())


@each_format
def test_numpy_gives_the_same_weight(format, options, tmp_path):
    w = normal(10, 200)
    weight = Weight.from_dense(w.float().numpy().astype(ml_dtypes.bfloat16), format, **options)
    wanted = Weight.from_dense(w, format, **options).to_dense("f32")
    assert np.array_equal(weight.to_dense("f32"), wanted.numpy())
    weight.save(tmp_path / "w.safetensors")
    assert torch.equal(Weight.load(tmp_path / "w.safetensors").to_dense("f32"), wanted)


@each_format
def test_joined_layers_and_experts_keep_their_own_scales(format, options):
    parts = [normal(2, rows, 160, seed=rows) * rows for rows in (128, 256, 7)]
    stack = Weight.from_dense(parts, format, **options)
    assert stack.shape == (2, 391, 160)
    alone = torch.cat([Weight.from_dense(part[1], format, **options).to_dense() for part in parts])
    assert torch.equal(stack.to_dense()[1], alone)
    assert torch.equal(stack[-1].to_dense(), alone)
    assert torch.equal(Weight.from_checkpoint(stack.to_checkpoint()).to_dense(), stack.to_dense())
    assert len(list(stack)) == 2


def test_a_weight_does_not_follow_its_source():
    w = normal(8, 64)
    weight, before = Weight.from_dense(w.T.contiguous().T.requires_grad_(), "bf16"), w.clone()
    w.zero_()
    assert torch.equal(weight.to("cpu").to_dense(), before)
    assert copy.deepcopy(weight) is weight


def test_zeros_and_grids_are_exact():
    grid = (torch.arange(256) % 16 - 8).repeat(4, 1) * torch.tensor([[0], [0.25], [3], [2.0**-20]])
    assert torch.equal(Weight.from_dense(grid, "int4").to_dense(), grid)
    for format in ("fp8", "fp8_block", "int8", "mxfp4", "nvfp4"):
        assert not Weight.from_dense(torch.zeros(3, 40), format).to_dense().any()


@pytest.mark.parametrize("format", ["fp8", "fp8_block", "int8", "int4", "mxfp4", "nvfp4"])
@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_what_is_not_finite_cannot_be_quantized(format, value):
    w = normal(4, 300)
    w[3, 299] = value
    with pytest.raises(ValueError, match=r"w\[1\]\.weight .* holds NaN"):
        Weight.from_dense([normal(128, 300), w], format)


@pytest.mark.parametrize("format", ["int4", "mxfp4"])
def test_four_bit_weights_keep_their_precision_over_the_stated_range(format):
    w, x = normal(16, 256).bfloat16(), normal(3, 256).bfloat16()
    wanted = tilewright.linear(x, Weight.from_dense(w, format))
    for factor in (2.0**-80, 2.0**18):
        assert torch.equal(tilewright.linear(x, Weight.from_dense(w * factor, format)), wanted * factor)
    with pytest.raises(ValueError, match="too large"):
        Weight.from_dense(w * 2.0**22, format)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Weight.from_dense(normal(4, 256), "int3"), ValueError, "format = 'int3'"),
        (lambda: Weight.from_dense(normal(4, 256), "int4", 48), ValueError, "group_size = 48"),
        (lambda: Weight.from_dense(normal(4, 256), "int4", 0), ValueError, "group_size = 0"),
        (lambda: Weight.from_dense(normal(4, 256), "int8", zero_points=True), ValueError, "are for int4"),
        (lambda: Weight.from_dense(normal(256), "int4"), ValueError, "must have 2 dimensions"),
        (lambda: Weight.from_dense(normal(0, 256), "int4"), ValueError, "is empty"),
        (lambda: Weight.from_dense(normal(4, 8).double(), "int4"), TypeError, "w has dtype float64"),
        (lambda: Weight.from_dense([[1.0]], "int4"), TypeError, "must be an array"),
        (lambda: Weight.from_dense([normal(4, 8), normal(4, 16)], "fp8"), ValueError, r"w\[1\].* to join"),
        (lambda: Weight.from_dense([normal(4, 8)] * 2, "fp8_block"), ValueError, "would not stay whole"),
        (lambda: Weight.from_dense([normal(4, 8)] * 5, "fp8"), ValueError, "at most 4"),
        (lambda: Weight.from_dense(normal(4, 8), "fp8", arch="sm91"), ValueError, "not a simulated GPU"),
        (lambda: Weight.from_checkpoint({}), ValueError, "no tensor"),
    ],
)
def test_refusals(make, error, message):
    with pytest.raises(error, match=message):
        make()


def gptq(**changes):
    tensors = {
        "qweight": torch.zeros(32, 16, dtype=torch.int32),
        "qzeros": torch.zeros(2, 2, dtype=torch.int32),
        "scales": torch.ones(2, 16, dtype=torch.float16),
        "g_idx": torch.arange(256, dtype=torch.int32) // 128,
    }
    return {name: each for name, each in (tensors | changes).items() if each is not None}


def exported(format, **changes):
    tensors = Weight.from_dense(normal(16, 256), format).to_checkpoint() | changes
    return {name: each for name, each in tensors.items() if each is not None}


E4M3_NAN = torch.full((16, 256), 0xFF, dtype=torch.uint8).view(torch.float8_e4m3fn)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gptq(qzeros=None), "qzeros is missing"),
        (
            lambda: gptq(qzeros=torch.zeros(2, 4, dtype=torch.int32)),
            r"qzeros is I32 of shape \(2,4\)",
        ),  # 8 bits
        (lambda: gptq(qweight=torch.zeros(32, 16)), "qweight is F32"),
        (lambda: gptq(scales=torch.ones(16, 2, dtype=torch.float16)), "scales is F16"),
        (lambda: gptq(scales=torch.full((2, 16), torch.inf).half()), "scales is .* NaN or infinite"),
        (lambda: gptq(g_idx=torch.arange(256, dtype=torch.int32)), "g_idx .* names group 2"),
        (lambda: gptq(g_idx=(torch.arange(256) % 3 // 2).int()), "scales .* groups of 171"),
        (lambda: gptq(g_idx=torch.zeros(100, dtype=torch.int32)), "g_idx is I32"),
        (lambda: gptq(pre_quant_scale=torch.ones(256)), "pre_quant_scale belongs to no supported format"),
        (lambda: exported("int4", weight_shape=torch.tensor([16, 300])), "weight_packed .* neither 4 nor 8"),
        (lambda: exported("int4", weight_shape=torch.tensor([17, 256])), "weight_shape is I64"),
        (lambda: exported("int4", weight_scale=torch.ones(16, 16)), "weight_scale .* groups of 16"),
        (lambda: exported("int4", weight_scale=torch.ones(16, 3)), "weight_scale .* give the group_size"),
        (lambda: exported("int8", weight_scale=torch.ones(16, 2)), "weight_scale .* one for each row"),
        (lambda: exported("int8", weight_zero_point=torch.ones(16, 1).char()), "weight_zero_point belongs"),
        (lambda: exported("fp8", weight=E4M3_NAN), "weight is F8_E4M3 .* holds NaN"),
        (lambda: exported("fp8", weight_scale=None), "weight_scale is missing"),
        (lambda: exported("fp8_block", weight_scale_inv=torch.ones(2, 2)), "weight_scale_inv is F32"),
        (lambda: exported("mxfp4", weight_scale=torch.full((16, 8), 255).byte()), "weight_scale .* NaN"),
        (lambda: exported("mxfp4", weight_scale=torch.ones(16, 16).byte()), r"MXFP4 .* needs \(16,8\)"),
        (lambda: exported("nvfp4", weight_scale_2=None), "weight_scale_2 or weight_global_scale is missing"),
        (
            lambda: exported("nvfp4", weight_scale_2=None, weight_global_scale=torch.zeros(1)),
            "global_scale is F32",
        ),
        (lambda: exported("bf16", weight=torch.ones(2, 2).double()), "weight is float64"),
    ],
)
def test_a_malformed_tensor_is_named(make, message):
    tensors = {f"model.up.{name}": each for name, each in make().items()}
    with pytest.raises(ValueError, match=rf"^model\.up\..*{message}"):
        Weight.from_checkpoint(tensors, checkpoint_format="gptq")


def test_gptq_is_not_guessed():
    with pytest.raises(ValueError, match="gptq or gptq_v2"):
        Weight.from_checkpoint(gptq())


@pytest.fixture
def folder(tmp_path):
    """A GPTQ model whose one layer lies in two files."""
    tensors = {f"up.{name}": each for name, each in gptq().items()}
    save_file(
        {"up.qweight": tensors.pop("up.qweight"), "up_2.scales": torch.ones(1)}, tmp_path / "1.safetensors"
    )
    save_file(tensors | {"up.bias": torch.ones(16)}, tmp_path / "2.safetensors")
    return tmp_path


@pytest.mark.parametrize(
    ("file", "config", "value"),
    [
        ("config.json", {"quantization_config": {"quant_method": "gptq"}}, -1),
        ("config.json", {"quantization_config": {"quant_method": "gptq", "checkpoint_format": "gptq_v2"}}, 0),
        ("quantize_config.json", {"bits": 4}, -1),
    ],
)
def test_a_folder_states_its_format(folder, file, config, value):
    (folder / file).write_text(json.dumps(config), encoding="utf-8-sig")
    assert (Weight.load(folder, "up").to_dense() == value).all()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"quantization_config": {"quant_method": "hqq"}}', "quant_method 'hqq'"),
        ('{"quantization_config": {"quant_method": "gptq", "checkpoint_format": "marlin"}}', "'marlin'"),
        ('{"quantization_config": {"quant_method": "awq", "version": "gemv"}}', "'gemv'"),
        ('{"quantization_config": {"transform_config": {"u": 1}}}', "rotated"),
        ('{"quantization', r"config\.json is not JSON"),
    ],
)
def test_other_schemes_are_refused(folder, config, message):
    (folder / "config.json").write_text(config)
    with pytest.raises(ValueError, match=message):
        Weight.load(folder, "up")


def test_bad_files(folder):
    with pytest.raises(ValueError, match="no tensor of the layer 'down'"):
        Weight.load(folder, "down")
    (folder / "2.safetensors").write_bytes((folder / "2.safetensors").read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"2\.safetensors is not a whole"):
        Weight.load(folder, "up")


def test_saving_replaces_a_file_whole(tmp_path):
    """A reader that has the earlier file mapped keeps its values."""
    Weight.from_dense(normal(8, 64), "bf16").save(tmp_path / "w.safetensors")
    earlier = load_file(tmp_path / "w.safetensors")["weight"]
    Weight.from_dense(normal(8, 64, seed=1), "bf16").save(tmp_path / "w.safetensors")
    assert torch.equal(earlier, normal(8, 64))
    assert [path.name for path in tmp_path.iterdir()] == ["w.safetensors"]

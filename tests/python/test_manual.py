"""Runs the manual's Python examples as they stand there."""

import re
from pathlib import Path

import pytest
import tilewright
import torch
from torch.testing import assert_close

ROOT = Path(__file__).parents[2]


def example(page, containing):
    (text,) = [
        text
        for text in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        if containing in text
    ]
    return text


def run(text):
    """Gives the example the names that it takes for granted, and returns all names."""
    torch.manual_seed(0)
    names = {
        "tilewright": tilewright,
        "torch": torch,
        "x": torch.randn(5, 128),
        "w": torch.randn(32, 128),
        "b": torch.randn(32),
        "grad": torch.randn(5, 32),
        "offsets": torch.tensor([2, 5], dtype=torch.int32),
        "model": torch.nn.ModuleDict({"body": torch.nn.Linear(8, 8), "lm_head": torch.nn.Linear(8, 3)}),
    }
    exec(text, names)
    return names


def relative_error(ours, exact):
    return float((ours.float() - exact).norm() / exact.norm())


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_first_example(page):
    names = run(example(page, 'activation="gelu"'))
    exact = torch.nn.functional.gelu(names["x"] @ names["w"].T + names["b"])
    assert_close(names["y"], exact, atol=1e-4, rtol=1e-4)
    assert all(isinstance(layer, tilewright.nn.Linear) for layer in names["model"].values())


def test_scales():
    names = run(example("docs/python.md", "dequantize"))
    assert relative_error(names["near"], names["w"].T) < 0.04  # e4m3
    assert relative_error(names["y"], names["x"] @ names["w"].T) < 0.2  # e2m1


def test_weight_gradients():
    names = run(example("docs/python.md", "block1x128"))
    exact = torch.stack([names["grad"][rows].T @ names["x"][rows] for rows in (slice(2), slice(2, 5))])
    assert relative_error(names["for_w"], exact) < 0.06  # e4m3 on both sides


@pytest.mark.parametrize("page", ["README.md", "docs/linear.md"])
def test_linear(page):
    names = run(example(page, 'activation="swiglu"'))
    gate, up = (torch.nn.functional.rms_norm(names["x"], [128]) @ names["w"].T).chunk(2, -1)
    assert relative_error(names["y"], torch.nn.functional.silu(gate) * up) < 0.25  # int4


def test_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run(example("docs/weights.md", "from_dense"))
    assert torch.equal(names["again"].to_dense(), names["weight"].to_dense())


def test_quantizing_a_model():
    model = run(example("docs/models.md", "weights="))["model"]
    assert tilewright.nn.report(model).quantized == {"body": "int4", "lm_head": "int4"}


def test_layers():
    # The layer is only made, so it needs no GPU and no memory.
    names = run(example("docs/python.md", "nn.Linear").replace('"cuda"', '"meta"'))
    assert names["layer"].weight.shape == (14336, 4096)
    assert type(names["model"]["body"]) is tilewright.nn.Linear
    assert type(names["model"]["lm_head"]) is torch.nn.Linear


def test_report_and_revert():
    names = run(example("docs/python.md", "nn.report"))
    assert names["found"].converted == ["body", "lm_head"]
    assert {type(layer) for layer in names["model"].values()} == {torch.nn.Linear}


def test_layouts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run(example("docs/python.md", "Layout"))
    assert names["tile"](2, 8) == 2 * 64 + (8 ^ 16)
    assert "<svg" in (tmp_path / "mma.svg").read_text()

"""examples/generate.py on random weights, and a slice of a pretrained model."""

import copy
import runpy
from pathlib import Path

import pytest
import torch
from families import TOKENS, logits_of, tiny, transformers
from layers import Recorder, simulated
from linear_reference import assert_near

Decoder = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "generate.py"))["Decoder"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("format", "tolerance"), [("bf16", 0.02), ("int8", 0.05)])
@torch.inference_mode()
def test_each_token_is_the_best_for_transformers_too(device, format, tolerance):
    model, prompt = tiny("llama", torch.bfloat16, num_hidden_layers=2), TOKENS[0].tolist()
    decoder = Decoder(model, format, 12, device)
    first = decoder.logits(TOKENS[0].to(device), torch.arange(len(prompt), device=device))
    assert_near(first.cpu()[0], logits_of(model)[0, -1], tolerance)
    tokens = list(decoder.generate(prompt))
    logits = model(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
    assert len(tokens) == 6
    assert (logits.amax(1) - logits[range(6), tokens]).max() < 2 * tolerance * logits.abs().max()


def test_another_family_is_refused():
    with pytest.raises(ValueError, match="not gemma's"):
        Decoder(tiny("gemma"), "bf16", 8, "cpu")


def test_a_slice_of_smollm2():
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32
        )
    except OSError:
        pytest.skip("the model hub cannot be reached")
    body = model.model
    body.layers = body.layers[:1]
    with torch.no_grad():
        wanted = body(TOKENS, use_cache=False).last_hidden_state
        for weights, tolerance in ((None, 1e-5), ("int8", 0.03)):
            converted = simulated(copy.deepcopy(body), weights=weights)
            with Recorder() as recorder:
                assert_near(converted(TOKENS, use_cache=False).last_hidden_state, wanted, tolerance)
            assert sum(each.namespace == "tilewright" for each in recorder.seen) == 4

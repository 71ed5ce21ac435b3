"""Each framework on a real GPU."""

import copy
import threading

import numpy as np
import pytest
import tilewright
import tilewright.nn
import torch
from reference import assert_close, normal, wide
from tilewright import matmul

pytestmark = pytest.mark.gpu


def on_gpu(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device="cuda").to(dtype)


def assert_near(got, wanted, tolerance=5e-3):
    assert_close(got.detach().double().cpu(), wanted.detach().double().cpu(), tolerance)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize(
    "shapes", [((512, 768), (768, 50257)), ((3, 1, 77, 129), (2, 129, 65)), ((4096,), (4096, 1024))]
)
def test_products(shapes, dtype):
    a, b = (on_gpu(*shape, dtype=dtype) for shape in shapes)
    result = matmul(a, b)
    assert (result.device, result.dtype) == (a.device, dtype)
    assert_near(result, a.double() @ b.double(), 1e-5 if dtype == torch.float32 else 5e-3)
    with pytest.raises(ValueError, match="b is on the host"):
        matmul(a, b.cpu())


@pytest.mark.parametrize("scaling", ["tensor", "row", "block128", "block1x128", "mx", "nvfp4"])
def test_quantised(scaling):
    a, scale_a = tilewright.quantize(on_gpu(300, 512), scaling)
    b, scale_b = tilewright.quantize(on_gpu(512, 264), scaling, side="b")
    wanted = tilewright.dequantize(a, scale_a, scaling) @ tilewright.dequantize(b, scale_b, scaling, side="b")
    assert_near(matmul(a, b, scale_a=scale_a, scale_b=scale_b, scaling=scaling), wanted)


def test_the_fp8_weight_gradient_of_experts():
    ends = [0, 70, 75, 1024, 3001, 4090]
    a, scale_a = tilewright.quantize(on_gpu(4096, 520).T, "block1x128")
    b, scale_b = tilewright.quantize(on_gpu(4096, 392), "block1x128", side="b")
    near_a = tilewright.dequantize(a, scale_a, "block1x128").double()
    near_b = tilewright.dequantize(b, scale_b, "block1x128", side="b").double()
    wanted = torch.stack([near_a[:, rows] @ near_b[rows] for rows in map(slice, [0, *ends], ends)])
    offsets = torch.tensor(ends, dtype=torch.int32, device="cuda")
    assert_near(matmul(a, b, scale_a=scale_a, scale_b=scale_b, scaling="block1x128", offsets=offsets), wanted)


@pytest.mark.parametrize("out_dtype", [torch.float32, "f32"], ids=["fast path", "operator"])
def test_the_current_stream(out_dtype, monkeypatch):
    if out_dtype == "f32":
        for name in ("fast_matmul", "launch_tensors"):
            monkeypatch.setattr(tilewright._native, name, lambda call: None)
    a, b = torch.zeros(256, 257, device="cuda").half(), torch.ones(257, 256, device="cuda").half()
    matmul(a, b, out_dtype=out_dtype)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # on any other stream the GEMM would still read zeros
        a.fill_(1)
        assert (matmul(a, b, out_dtype=out_dtype) == 257).all()


def test_workspace_is_pytorchs():
    a, b = on_gpu(2048, 1001), on_gpu(1001, 1024)
    out = matmul(a, b)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    matmul(a, b, out=out)
    assert torch.cuda.max_memory_allocated() - before >= tilewright.plan(a, b).workspace_bytes > 0
    assert torch.cuda.memory_allocated() == before


def test_graph_replay_with_other_data_and_other_groups():
    a, odd, experts = on_gpu(300, 256), on_gpu(256, 1001), on_gpu(3, 256, 128)
    ends = torch.tensor([100, 200, 300], dtype=torch.int32, device="cuda")

    def work():
        return matmul(a, odd, activation="gelu_tanh"), matmul(a, experts, offsets=ends)

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = work()
    for sizes in ([0, 7, 250], [299, 299, 300]):
        a.normal_()
        ends.copy_(torch.tensor(sizes))
        graph.replay()
        assert all(map(torch.equal, captured, work()))


@pytest.mark.parametrize("mode", [None, "default", "reduce-overhead"])
def test_training_under_autocast(mode):
    original = torch.nn.Sequential(
        torch.nn.Linear(256, 1001), torch.nn.GELU(), torch.nn.Linear(1001, 128)
    ).cuda()
    ours = tilewright.nn.convert(copy.deepcopy(original))
    run = ours if mode is None else torch.compile(ours, fullgraph=True, dynamic=True, mode=mode)
    for m in (64, 64, 64, 333):
        x = on_gpu(m, 256, dtype=torch.float32)
        for model, forward in ((original, original), (ours, run)):
            model.zero_grad()
            with torch.autocast("cuda", dtype=torch.bfloat16):
                result = forward(x)
            assert result.dtype == torch.bfloat16
            result.float().square().sum().backward()
        for got, wanted in zip(ours.parameters(), original.parameters(), strict=True):
            assert_near(got.grad, wanted.grad, 2e-2)


@pytest.mark.parametrize("grouped", [False, True])
def test_opcheck(grouped):
    a, b = on_gpu(90, 64).requires_grad_(), on_gpu(*[3] * grouped, 64, 48).requires_grad_()
    options = {"offsets": torch.tensor([20, 20, 83], dtype=torch.int32, device="cuda")} if grouped else {}
    results = torch.library.opcheck(torch.ops.tilewright.matmul.default, (a, b), options)
    assert set(results.values()) == {"SUCCESS"}


def test_a_thread_that_has_not_used_cuda():
    a, results = on_gpu(256, 256), []
    thread = threading.Thread(target=lambda: results.append(matmul(a, a)))
    thread.start()
    thread.join()
    assert torch.equal(results[0], matmul(a, a))


def test_a_device_that_is_not_current():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    a = on_gpu(256, 257).to("cuda:1")
    assert_near(matmul(a, a.t()), a.double() @ a.double().t())
    assert torch.cuda.current_device() == 0


def test_cupy_on_a_stream_and_in_a_graph():
    cupy = pytest.importorskip("cupy")
    a, b = normal(200, 301, dtype=np.float16), normal(301, 100, dtype=np.float16)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        on_card = cupy.asarray(a), cupy.asarray(b)
        result = matmul(*on_card)
        assert isinstance(result, cupy.ndarray)
        assert_close(result.get(), wide(a) @ wide(b), 1e-3)
        assert_close(matmul(on_card[0][::-1], on_card[1]).get(), wide(a[::-1]) @ wide(b), 1e-3)
        stream.begin_capture()
        matmul(*on_card, out=result, alpha=2)
        stream.end_capture().launch(stream)
        assert_close(result.get(), 2 * wide(a) @ wide(b), 1e-3)

        narrow, scales = tilewright.quantize(on_card[0], "row")
        assert_close(tilewright.dequantize(narrow, scales, "row").get(), a, 0.07)


def test_jax_eager_and_jitted():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    a, b = normal(200, 301, dtype=jax.numpy.bfloat16), normal(301, 100, dtype=jax.numpy.bfloat16)
    for gemm in (matmul, jax.jit(lambda x, y: matmul(2 * x, y) / 2)):
        result = gemm(jax.numpy.asarray(a), jax.numpy.asarray(b))
        assert {device.platform for device in result.devices()} == {"gpu"}
        assert_close(result, wide(a) @ wide(b), 5e-3)

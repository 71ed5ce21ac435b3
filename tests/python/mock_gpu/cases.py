"""Run by test_mock_gpu.py, under shim.c. Device 1 is current, and the stream of device d is 1000 + d."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tilewright
import torch
from steps import KINDS, Step, assert_same_bits
from tilewright import _native
from tilewright._torch import fast_path

SHIM = ctypes.CDLL(None)


def last_call():
    device = (ctypes.c_char * 32).in_dll(SHIM, "last_device").value.decode()
    return device, *(ctypes.c_void_p.in_dll(SHIM, name).value for name in ("last_stream", "last_workspace"))


# CuPy

current = [1]
allocations = []


class Device:
    def __init__(self, ordinal):
        self.id = ordinal

    def __enter__(self):
        current.append(self.id)

    def __exit__(self, *_):
        current.pop()


class DeviceArray(np.ndarray):
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))
    device = property(lambda self: Device(self.ordinal))

    def __array_finalize__(self, parent):
        is_view = isinstance(parent, DeviceArray) and self.base is not None
        self.ordinal = parent.ordinal if is_view else current[-1]


def allocator(make):
    def allocate(*arguments):
        allocations.append(make(*arguments).view(DeviceArray))
        if "float8" in allocations[-1].dtype.name:
            raise ValueError("Unsupported dtype")
        return allocations[-1]

    return allocate


@pytest.fixture
def cupy(monkeypatch):
    module = SimpleNamespace(
        ndarray=DeviceArray,
        cuda=SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=1000 + current[-1])),
        **{name: allocator(getattr(np, name)) for name in ("asarray", "empty", "full", "zeros")},
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_cupy_works_on_the_arrays_device_and_its_stream(cupy):
    with Device(2):
        a, b = cupy.full((64, 67), 1, np.float16), cupy.full((67, 64), 2, np.float16)
    result = tilewright.matmul(a[::-1], b, scale_a=0.5, scale_b=3, scaling="tensor")
    assert type(result) is DeviceArray
    assert (result == 201).all()
    workspace = allocations[-1]  # the rows of a are not aligned
    assert last_call() == ("cuda:2", 1002, workspace.data.ptr)
    assert (result.ordinal, workspace.ordinal, current) == (2, 2, [1])

    narrow, scales = tilewright.quantize(a, "row")
    assert last_call()[:2] == ("cuda:2", 1002)
    assert (narrow.format, narrow.data.ordinal, scales.ordinal) == ("e4m3", 2, 2)
    narrow_b, scale_b = tilewright.quantize(b, "row", side="b")
    assert (tilewright.matmul(narrow, narrow_b, scale_a=scales, scale_b=scale_b, scaling="row") == 134).all()


def test_cupy_refusals(cupy):
    a = cupy.full((4, 4), 1, np.float32)
    with Device(0):
        elsewhere = cupy.full((4, 4), 1, np.float32)
    with pytest.raises(ValueError, match="b is on cuda:0, but a is on cuda:1"):
        tilewright.matmul(a, elsewhere)
    with pytest.raises(ValueError, match="out is on cuda:0"):
        tilewright.matmul(a, a, out=elsewhere)
    with pytest.raises(TypeError, match="b must be a CuPy array"):
        tilewright.matmul(a, np.ones((4, 4), np.float32))
    with pytest.raises(ValueError, match=r"^arch chooses"):
        tilewright.matmul(a, a, arch="sm90")


# PyTorch's fast path

View = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int32))
CurrentStream = ctypes.PYFUNCTYPE(
    ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p)
)


class Exchange(ctypes.Structure):
    _fields_ = (("header", ctypes.c_void_p * 5), ("view", View), ("current_stream", CurrentStream))


@pytest.fixture
def gpu_tensors():
    """Shows every tensor as one of cuda:1. Gives the tensors that are then allocated there."""
    if not fast_path.IS_CONNECTED:
        pytest.skip("this PyTorch has no DLPack exchange interface")
    hooks, name, made = fast_path.hooks(), b"dlpack_exchange_api", []
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    real = Exchange.from_address(pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(hooks.exchange, name))

    def view(tensor, fields):
        status = real.view(tensor, fields)
        fields[2], fields[3] = 2, 1  # after the data's pointer: CUDA, and the ordinal
        return status

    def current_stream(device_type, ordinal, stream):
        stream[0] = 1000 + ordinal if device_type == 2 else None
        return 0

    def empty_on_gpu(*arguments):
        made.append(hooks.empty_on_host(*arguments))
        return made[-1]

    fake = Exchange(real.header, View(view), CurrentStream(current_stream))
    capsule = capsule_of(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(fake), name, None)
    changes = {"empty_on_host": None, "empty_on_gpu": empty_on_gpu, "current_device": lambda: current[-1]}
    assert _native.connect_torch(hooks._replace(exchange=capsule, **changes))
    yield made
    _native.connect_torch(hooks)


def test_pytorch_gives_the_stream_the_result_and_the_workspace(gpu_tensors):
    a, b = torch.ones(64, 67, dtype=torch.float16), torch.ones(67, 64, dtype=torch.float16)
    result = tilewright.matmul(a, b)
    assert (result == 67).all()
    assert result is gpu_tensors[0]
    assert last_call() == ("cuda:1", 1001, gpu_tensors[1].data_ptr())

    queries = ctypes.c_int.in_dll(SHIM, "size_queries")
    before = queries.value
    tilewright.matmul(a, b, out=result)
    assert queries.value == before
    assert last_call() == ("cuda:1", 1001, gpu_tensors[2].data_ptr())


def test_pytorch_allocates_nothing_on_a_device_that_is_not_the_tensors(gpu_tensors):
    a = torch.ones(4, 4)
    with Device(0):
        assert (tilewright.matmul(a, a) == 4).all()  # by the operator, which sees a host tensor
    assert gpu_tensors == []
    assert last_call()[0] == "sim:sm90"


def test_a_layer_on_a_gpu_needs_no_arch_and_follows_the_tf32_setting(gpu_tensors):
    layer = tilewright.nn.convert(torch.nn.Linear(8, 8, bias=False)).requires_grad_(False)
    torch.nn.init.eye_(layer.weight)
    x = torch.full((4, 8), 1 + 2**-15)  # TF32 rounds it to 1
    for setting, wanted in (("high", torch.ones(4, 8)), ("highest", x)):
        torch.set_float32_matmul_precision(setting)
        gpu_tensors.clear()
        assert torch.equal(layer(x), wanted)
        assert torch.equal(gpu_tensors[0], wanted)
        assert last_call()[:2] == ("cuda:1", 1001)


def launches_of(work):
    """The result, and the functions that were launched on a GPU, each with its device and stream."""
    log = (ctypes.c_char * 4096).in_dll(SHIM, "launches")
    log.value = b""
    result = work()
    return result, [line for line in log.value.decode().splitlines() if " cuda:" in line]


LAUNCHES = {
    "matmul": "gemm gemm gemm",
    "linear": "linear gemm gemm",
    "fused linear": "linear activation_gradient gemm gemm",
    "linear of a pair": "linear activation_gradient gemm gemm gemm",
    "int4 linear": "linear activation_gradient weight_dequantize gemm",
    "mlp": "linear linear activation_gradient gemm gemm gemm",
    "int4 mlp": "linear linear weight_dequantize activation_gradient weight_dequantize gemm",
    "experts": "experts activation_gradient gemm gemm gemm gemm gemm gemm sum_slots",
    "int4 experts": (
        "experts weight_dequantize activation_gradient gemm gemm gemm weight_dequantize gemm sum_slots"
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_launch_of_a_training_step_joins_the_current_stream(kind, request):
    step = Step(kind)
    wanted = step()
    request.getfixturevalue("gpu_tensors")
    results, launches = launches_of(step)
    assert launches == [f"tilewright_{name} cuda:1 1001" for name in LAUNCHES[kind].split()]
    assert_same_bits(results, wanted)


@pytest.mark.parametrize("kind", KINDS)
def test_a_training_step_allocates_nothing_on_a_device_that_is_not_the_tensors(kind, gpu_tensors):
    step = Step(kind)
    with Device(0):
        assert launches_of(step)[1] == []  # the operators see host tensors
    assert gpu_tensors == []


def test_pytorch_gives_a_layer_its_workspace(gpu_tensors):
    x, gain = torch.ones(2, 64).half(), torch.ones(64).half()
    weight = tilewright.Weight.from_dense(x, "f16")
    for _ in range(16):  # the cache then holds a size of zero for each alignment of the result
        tilewright.linear(x, weight)
    gpu_tensors.clear()
    y = tilewright.linear(x, weight, norm=gain)  # which normalizes x into the workspace
    assert y is gpu_tensors[0]
    assert last_call() == ("cuda:1", 1001, gpu_tensors[1].data_ptr())


@pytest.mark.parametrize("kind", ["int4 linear", "int4 experts"])
def test_the_size_of_a_layers_workspace_is_remembered(kind, gpu_tensors):
    step, queries = Step(kind, trains=False), ctypes.c_int.in_dll(SHIM, "size_queries")
    before = queries.value
    for _ in range(12):
        step()
    assert queries.value - before <= 4  # a new host tensor has one of four alignments

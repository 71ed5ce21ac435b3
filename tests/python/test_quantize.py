import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16
from reference import assert_close, normal, wide
from tilewright import Packed, dequantize, matmul, quantize

# With the relative error that each type's rounding gives on normal data, and a little more.
FORMATS = [
    ("tensor", {}, 0.03),
    ("row", {"dtype": ml_dtypes.float8_e5m2}, 0.06),
    ("block128", {}, 0.03),
    ("block1x128", {}, 0.03),
    ("mx", {}, 0.03),
    ("mx", {"dtype": "e2m3"}, 0.04),
    ("mx", {"dtype": "e3m2"}, 0.06),
    ("mx", {"dtype": "e2m1"}, 0.13),
    ("nvfp4", {}, 0.11),
    ("nvfp4", {"scale_dtype": "ue5m3"}, 0.11),
]


@pytest.mark.parametrize(("scaling", "options", "error"), FORMATS)
def test_there_and_back_and_multiplied(scaling, options, error):
    a, b = normal(2, 9, 200) * 50, normal(200, 130) / 50
    (qa, scale_a), (qb, scale_b) = quantize(a, scaling, **options), quantize(b, scaling, side="b", **options)
    near_a, near_b = dequantize(qa, scale_a, scaling), dequantize(qb, scale_b, scaling, side="b")
    for near, exact in ((near_a, a), (near_b, b)):
        assert error / 3 < np.linalg.norm(near - exact) / np.linalg.norm(exact) < error
    result = matmul(qa, qb, scale_a=scale_a, scale_b=scale_b, scaling=scaling)
    assert result.dtype == bfloat16
    assert_close(result, wide(near_a) @ near_b, 5e-3)


@pytest.mark.parametrize("arch", ["sm75", "sm80", "sm90", "sm100", "sm120"])
def test_the_weight_gradient_of_experts(arch):
    grad, x = normal(400, 24, seed=1) * np.logspace(-2, 2, 24, dtype=np.float32), normal(400, 40, seed=2)
    x *= np.logspace(2, -2, 40, dtype=np.float32)  # one scale for all these columns would lose the last ones
    ends = [5, 5, 130, 256, 391]
    a, scale_a = quantize(grad.T, "block1x128", dtype="e5m2", arch=arch)
    b, scale_b = quantize(x, "block1x128", side="b", arch=arch)
    assert (scale_a.shape, scale_b.shape) == ((24, 4), (4, 40))
    scales = {"scale_a": scale_a, "scale_b": scale_b, "scaling": "block1x128"}
    result = matmul(a, b, offsets=np.array(ends, np.int32), out_dtype="f32", arch=arch, **scales)

    near_a, near_b = wide(a) * scale_a.repeat(128, 1)[:, :400], wide(b) * scale_b.repeat(128, 0)[:400]
    sizes = np.outer(np.abs(grad).max(axis=0), np.abs(x).max(axis=0))
    for group, rows in enumerate(map(slice, [0, *ends], ends)):
        assert_close(result[group] / sizes, near_a[:, rows] @ near_b[rows] / sizes, 1e-3)
        assert_close(result[group] / sizes, wide(grad[rows]).T @ x[rows] / sizes, 0.15)


def test_the_scales_and_the_layout():
    x = normal(200, 130)
    q, scales = quantize(x, "row", side="b")
    np.testing.assert_allclose(scales, np.abs(x).max(axis=0, keepdims=True) / 448, rtol=1e-6)
    assert q.dtype == ml_dtypes.float8_e4m3fn
    assert q.strides == (1, 200)  # along K, as the tensor cores read it
    assert_close(dequantize(q, scales, "row", side="b"), wide(q) * scales, 1e-7)
    assert quantize(x, "block128", side="b")[1].shape == (2, 2)
    assert quantize(x, "block128")[1].shape == (200, 2)
    data, (scales, tensor_scale) = quantize(x, "nvfp4", side="b")
    assert (data.format, data.data.shape, scales.shape, tensor_scale.shape) == (
        "e2m1",
        (100, 130),
        (13, 130),
        (1, 1),
    )


@pytest.mark.parametrize("dtype", [ml_dtypes.float4_e2m1fn, ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn])
def test_the_unpacked_types_of_ml_dtypes(dtype):
    a, b = normal(5, 64, dtype=dtype), normal(64, 7, dtype=dtype)
    scale_a, scale_b = (
        np.exp2(normal(*shape).round()).astype(ml_dtypes.float8_e8m0fnu) for shape in [(5, 2), (2, 7)]
    )
    wide_a, wide_b = wide(a) * wide(scale_a).repeat(32, 1), wide(b) * wide(scale_b).repeat(32, 0)
    assert_close(
        matmul(a, b, scale_a=scale_a, scale_b=scale_b, scaling="mx", out_dtype="f32"), wide_a @ wide_b
    )
    np.testing.assert_array_equal(dequantize(b, scale_b, "mx", side="b"), wide_b)


def test_plain_bytes_are_fp4_with_the_first_element_in_the_low_bits():
    b = np.zeros((16, 2), np.uint8)
    b[0] = [0x72, 0x0A]  # down K: 1 and 6; -1 and 0
    twice = np.full((1, 2), 128, np.uint8)
    a = np.eye(2, 32, dtype=bfloat16)
    np.testing.assert_array_equal(wide(matmul(a, b, scale_b=twice, scaling="mx")), [[2, -2], [12, 0]])


def test_bf16_times_grouped_mxfp4():
    a, ends = normal(20, 64, dtype=bfloat16), np.array([5, 20], np.int32)
    b, scales = quantize(normal(2, 64, 24), "mx", side="b", dtype="e2m1")
    near = dequantize(b, scales, "mx", side="b")
    wanted = np.concatenate([wide(a[:5]) @ near[0], wide(a[5:]) @ near[1]])
    assert_close(matmul(a, b, scale_b=scales, scaling="mx", offsets=ends), wanted, 5e-3)


X = normal(4, 32)
BYTES = np.zeros((4, 16), np.uint8)


@pytest.mark.parametrize(
    ("error", "words", "wrong"),
    [
        (ValueError, "^scaling = 'block'", lambda: quantize(X, "block")),
        (ValueError, "^side = 'c'", lambda: quantize(X, "row", side="c")),
        (ValueError, r"^x has shape \(32,\)", lambda: quantize(X[0], "row")),
        (TypeError, "dtype of x is float64", lambda: quantize(wide(X), "row")),
        (TypeError, "^dtype is e2m1", lambda: quantize(X, "row", dtype="e2m1")),
        (TypeError, "^scale_dtype is f32", lambda: quantize(X, "mx", scale_dtype="f32")),
        (ValueError, "^x has K = 31", lambda: quantize(X[:, 1:], "nvfp4")),
        (
            ValueError,
            r"^scales has shape \(4, 2\); .* \(4, 1\)",
            lambda: dequantize(BYTES, BYTES[:, :2], "mx"),
        ),
        (TypeError, "dtype of x is f32", lambda: dequantize(X, X[:, :1], "row")),
        (ValueError, "16 bytes along K", lambda: dequantize(Packed(BYTES, "e2m3"), BYTES[:, :1], "mx")),
        (TypeError, "^scales has dtype f32", lambda: dequantize(BYTES, X[:, :1], "mx")),
        (
            TypeError,
            r"^scales\[1\] has dtype uint8",
            lambda: dequantize(BYTES, (BYTES[:, :2], BYTES[:1, :1]), "nvfp4"),
        ),
        (ValueError, '^arch = "sm12"', lambda: quantize(X, "row", arch="sm12")),
        (TypeError, "^a is Packed", lambda: matmul(Packed(X, "e4m3"), X.T)),
    ],
)
def test_a_wrong_argument_is_named(error, words, wrong):
    with pytest.raises(error, match=words):
        wrong()

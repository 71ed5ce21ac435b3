"""One call of each kind that the fast path serves, for its tests on the simulator, a mock and a GPU."""

import contextlib

import torch
from tilewright import Weight, _native, experts, linear, matmul, mlp
from tilewright._torch import fast_path

KINDS = [
    "matmul",
    "linear",
    "fused linear",
    "linear of a pair",
    "int4 linear",
    "mlp",
    "int4 mlp",
    "experts",
    "int4 experts",
]
H, INNER, EXPERTS = 64, 32, 3


class Step:
    """Calling it gives the result and, if that has a graph, the gradients of all `leaves`."""

    def __init__(self, kind, device="cpu", dtype=torch.bfloat16, trains=True):
        torch.manual_seed(0)
        self.leaves = []

        def leaf(*shape):
            self.leaves.append((torch.randn(shape, device=device) / 4).to(dtype).requires_grad_(trains))
            return self.leaves[-1]

        def weight(*shape):
            return (
                Weight.from_dense(torch.randn(shape, device=device) / 4, "int4")
                if "int4" in kind
                else leaf(*shape)
            )

        self.x, self.incoming = leaf(2, 3, H), torch.randn(2, 3, H, device=device).to(dtype)
        if kind == "matmul":
            function, arguments, options = matmul, [weight(H, H)], {"bias": leaf(H), "alpha": 0.5}
        elif kind == "linear":
            function, arguments, options = linear, [weight(H, H)], {}
        elif "linear" in kind:
            function = linear
            arguments = [(weight(H, H), weight(H, H)) if "pair" in kind else weight(2 * H, H)]
            options = {
                "norm": leaf(H),
                "bias": leaf(2 * H),
                "activation": "swiglu",
                "residual": leaf(2, 3, H),
            }
        elif "mlp" in kind:
            function, arguments = mlp, [weight(2 * INNER, H), weight(H, INNER)]
            options = {"norm": leaf(H), "residual": leaf(2, 3, H)}
        else:
            indices = torch.randint(-1, EXPERTS, (2, 3, 2), device=device)
            function = experts
            arguments = [indices, leaf(2, 3, 2), weight(EXPERTS, 2 * INNER, H), weight(EXPERTS, H, INNER)]
            options = {"gate_up_bias": leaf(EXPERTS, 2 * INNER), "down_bias": leaf(EXPERTS, H)}
        self.forward = lambda x: function(x, *arguments, **options)

    def backward(self, y):
        return torch.autograd.grad(y, self.leaves, self.incoming.to(y.dtype)) if y.requires_grad else ()

    def __call__(self):
        y = self.forward(self.x)
        return y.detach(), *self.backward(y)


def assert_same_bits(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


@contextlib.contextmanager
def poisoned_memory():
    """New host tensors hold NaN on both routes, so that a read of an unwritten element shows."""

    def connect(**changes):
        if fast_path.IS_CONNECTED:
            _native.connect_torch(fast_path.hooks()._replace(**changes))

    torch.use_deterministic_algorithms(True)  # under which PyTorch's public functions fill new tensors
    connect(empty_on_host=lambda shape, strides, dtype: torch.empty_strided(shape, strides, dtype=dtype))
    try:
        yield
    finally:
        connect()
        torch.use_deterministic_algorithms(False)

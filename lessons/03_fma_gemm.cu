// A GEMM on the FMA units: D = alpha A B^T + beta D. First the plainest kernel, then one that reuses its
// loads.
#include "edges.hpp"
#include "harness.hpp"

namespace tilewright::lessons {
namespace {

using Problem = Update<float>;

// Two loads from global memory for each multiply-add.
__global__ void multiply_elements(Problem p) {
  const int m = blockIdx.x * 16 + threadIdx.x / 16;
  const int n = blockIdx.y * 16 + threadIdx.x % 16;
  if (!elem_less(make_coord(m, n), shape(p.d))) return;
  float sum = 0;
  for (int k = 0; k < size<1>(p.a); ++k) sum += p.a(m, k) * p.b(n, k);
  p.d(m, n) = p.alpha * sum + (p.beta == 0 ? 0 : p.beta * p.d(m, n));  // a fresh D may hold NaN
}

LaunchStatus start_elements(const Problem& p) {
  return launch(multiply_elements,
                {.grid = grid_over(p.d, Shape<_16, _16>{}), .block = 256, .stream = p.stream}, p);
}

using Tiler = Shape<_128, _128, _8>;  // M, N, K
using Staged = Layout<Shape<_128, _8>>;

struct Shared {
  float a[cosize_v<Staged>];
  float b[cosize_v<Staged>];
};

// A block loads each element once, into shared memory, and uses it 128 times.
__global__ void __launch_bounds__(256) multiply_tiles(Problem p) {
  const auto tile = [](const auto& whole, auto modes) {
    return local_tile(whole, Tiler{}, make_coord(blockIdx.x, blockIdx.y, _), modes);
  };
  Shared& shared = shared_storage<Shared>();
  const Tensor sA = make_tensor(make_smem_ptr(shared.a), Staged{});  // shared (128, 8)
  const Tensor sB = make_tensor(make_smem_ptr(shared.b), Staged{});

  // For loading, the threads lie 32 x 8 over a tile of A or B, neighbours along K as in memory.
  const auto to_load = [](const auto& t) {
    return local_partition(t, Layout<Shape<_32, _8>, Stride<_8, _1>>{}, threadIdx.x);
  };
  const auto load = [&](const auto& whole, auto modes, int step, const auto& staged) {
    clear(to_load(staged));  // past the end of K, zeros add nothing to the sums
    copy_if(to_load(tile(inside(whole), modes))(_, _, step), to_load(tile(whole, modes))(_, _, step),
            to_load(staged));
  };

  // For multiplying, they lie 16 x 16 over the tile of D. Each needs 8 rows of A and 8 of B.
  const auto to_own = [](const auto& t, auto modes) {
    return local_partition(t, Layout<Shape<_16, _16>, Stride<_16, _1>>{}, threadIdx.x, modes);
  };
  const Tensor tCsA = to_own(sA, Step<_1, X>{});                                     // shared (8, 8 of K)
  const Tensor tCsB = to_own(sB, Step<X, _1>{});                                     // shared (8, 8 of K)
  const Tensor tCgD = to_own(tile(p.d, Step<_1, _1, X>{}), Step<_1, _1>{});          // global (8, 8)
  const Tensor tCpD = to_own(tile(inside(p.d), Step<_1, _1, X>{}), Step<_1, _1>{});  // its mask
  Tensor tCrD = make_tensor_like(tCgD);                                              // registers (8, 8)
  clear(tCrD);
  name_tensor("sA", sA, "m,k");
  name_tensor("sB", sB, "n,k");
  name_tensor("tCrD", tCrD, "m,n");

  for (int step = 0; step < ceil_div(size<1>(p.a), 8); ++step) {
    load(p.a, Step<_1, X, _1>{}, step, sA);
    load(p.b, Step<X, _1, _1>{}, step, sB);
    __syncthreads();  // each thread reads what others have loaded
    gemm(tCsA, tCsB, tCrD);
    __syncthreads();  // nobody overwrites a tile that another still reads
  }
  axpby(p.alpha, tCrD, p.beta, tCgD, tCpD);
}

LaunchStatus start_tiles(const Problem& p) {
  return launch(
      multiply_tiles,
      {.grid = grid_over(p.d, Tiler{}), .block = 256, .shared_bytes = sizeof(Shared), .stream = p.stream}, p);
}

const Lesson lesson({141, 139, 29}, {variant<start_elements>("elements"), variant<start_tiles>("tiles")});

}  // namespace
}  // namespace tilewright::lessons

#include <fmt/format.h>

#include <random>

#include "gemm/target.hpp"
#include "linear/trial.hpp"

namespace tilewright::test {

LinearTrial random_linear_trial(std::uint64_t seed, int sms) {
  std::mt19937_64 random(seed);
  const auto up_to = [&](std::int64_t most) { return 1 + static_cast<std::int64_t>(random() % most); };
  const auto one_in = [&](int count) { return random() % count == 0; };
  const auto any_of = [&]<class T>(std::initializer_list<T> all) {
    return all.begin()[random() % all.size()];
  };

  LinearTrial t;
  t.seed = seed;
  const bool is_ragged = one_in(3), is_long = one_in(5);
  t.m = up_to(any_of({1, 8, 16, 32, 32, 64, 140, 300}));
  t.n = up_to(is_long ? 48 : any_of({40, 200, 80 * sms}));
  t.k = up_to(is_long ? 1000 + 40 * sms : any_of({100, 400, 700}));
  if (!is_ragged) t.n = (t.n + 7) / 8 * 8, t.k = (t.k + 7) / 8 * 8;
  t.padding = is_ragged ? any_of({0, 1, 4}) : any_of({0, 8});
  t.type = one_in(16) ? TILEWRIGHT_F32 : one_in(3) ? TILEWRIGHT_F16 : TILEWRIGHT_BF16;
  t.weight_type = one_in(2) ? t.type : any_of({TILEWRIGHT_BF16, TILEWRIGHT_F16, TILEWRIGHT_F32});
  t.format = one_in(3)   ? TILEWRIGHT_WEIGHT_INT4
             : one_in(8) ? 0
                         : static_cast<int>(random() % (TILEWRIGHT_WEIGHT_NVFP4 + 1));
  if (t.format == TILEWRIGHT_WEIGHT_BF16) t.type = TILEWRIGHT_BF16;
  if (t.format == TILEWRIGHT_WEIGHT_F16) t.type = TILEWRIGHT_F16;
  if (t.format == TILEWRIGHT_WEIGHT_INT4) {
    t.group_size = any_of({0, 32, 64, 256, -1});
    t.act_order = t.group_size >= 0 && one_in(4);
    t.zero_points = !t.act_order && one_in(2);
  }
  t.activation = one_in(2)   ? TILEWRIGHT_IDENTITY
                 : one_in(2) ? TILEWRIGHT_SWIGLU
                             : static_cast<int>(up_to(TILEWRIGHT_SILU));
  if (t.activation == TILEWRIGHT_SWIGLU) t.n += t.n % 2;
  t.in_halves = t.n > 1 && one_in(3) && (t.format != TILEWRIGHT_WEIGHT_FP8_BLOCK || t.n / 2 % 128 == 0);
  t.norm_type = one_in(2) ? 0 : one_in(5) ? TILEWRIGHT_F32 : t.type;
  t.bias = one_in(2), t.residual = one_in(2), t.in_place = one_in(2);
  t.batch_invariant = one_in(8);
  t.device = device_name(sms, static_cast<int>(seed % 1000),
                         one_in(3) ? any_of({"sm75", "sm80", "sm89", "sm100", "sm120"}) : "sm90");
  // The plan would choose few of the legal launches for problems this small.
  if (one_in(2)) {
    t.kernel = any_of({"mma_sync", "mma_sync", "cp_async", "wgmma", "wgmma", "gemm"});
    const bool is_wgmma = t.kernel == "wgmma";
    if (t.kernel == "gemm") return t;
    if (is_long && !one_in(4)) {
      t.kernel += fmt::format(",split_k={}", any_of({3, 4, 4}));
      return t;
    }
    if (one_in(2))
      t.kernel += fmt::format(",rows={}", is_wgmma ? 64 * up_to(4) : 16 * up_to(any_of({2, 16})));
    if (one_in(2))
      t.kernel += is_wgmma ? fmt::format(",tokens={}", any_of({32, 64, 128, 256, 256}))
                           : fmt::format(",k_warps={}", up_to(any_of({2, 16})));
    if (one_in(3))
      t.kernel += fmt::format(",split_k={}", any_of({2, 3, 4, 4}));
    else if (one_in(2))
      t.kernel += fmt::format(",depth={}", 128 * up_to(4));
  }
  return t;
}

}  // namespace tilewright::test

// The host's side of the Hopper GEMM: tensor maps and the launch.
#pragma once

#include <tilewright/arch/launch.hpp>
#include <tilewright/kernels/launching.hpp>
#include <tilewright/kernels/sm90/kernel.hpp>

namespace tilewright::gemm_detail::inline TILEWRIGHT_BACKEND {

template <KernelConfig cfg, int rows, int bits>
void encode_operand(arch::TensorMap& map, Operand& operand, bool halved, Grouping grouping) {
  if (operand.gathered) return;
  operand.halved = halved;
  if (bits == 4) operand.depth += operand.depth % 2;  // only a copy has an odd length, and zeros follow it
  with_piece<cfg, rows, bits>(operand, [&](auto piece) { require(piece.encode(map, operand, grouping)); });
}

// For a kernel that calls run_block.
template <KernelConfig cfg, class Functor>
void launch_blocks(void (*kernel)(HopperParameters<Functor>), const Arguments& arguments, const void* functor,
                   void* stream) {
  const Schedule& schedule = arguments.schedule;
  HopperParameters<Functor> parameters{{}, {}, {}, arguments, functor_at<Functor>(functor)};
  // Every row that TMA fills with zeros costs the whole card some time, however many SMs share the work.
  Operand& a = parameters.arguments.a;
  a.trimmed = !cfg.fed() && !a.gathered && !a.mn_major && a.rows < cfg.tile_m / schedule.cluster_n;
  encode_operand<cfg, cfg.tile_m, cfg.a_bits()>(parameters.a, a, schedule.cluster_n > 1, schedule.grouping);
  encode_operand<cfg, cfg.tile_n, cfg.b_bits()>(parameters.b, parameters.arguments.b,
                                                schedule.cluster_m > 1 || schedule.tile_n < cfg.tile_n,
                                                schedule.grouping);
  if (stores_by_tma<cfg>(arguments.epilogue))
    require(WarpStore<cfg.store_buffers()>::encode(parameters.d, arguments));

  const int cluster = schedule.cluster_m * schedule.cluster_n * schedule.split;
  const LaunchConfig config{.grid = dim3(cluster * schedule.workers),
                            .block = dim3(cfg.threads()),
                            .cluster = dim3(cluster),
                            .shared_bytes = cfg.shared_bytes(),
                            .stream = stream,
                            .dependent = true};
  require(launch(kernel, config, parameters));
}

// A Launcher.
template <class Named, class Functor>
void launch_sm90(const Arguments& arguments, const void* functor, void* stream) {
  launch_blocks<Named::config>(hopper_gemm<Named, Functor>, arguments, functor, stream);
}

}  // namespace tilewright::gemm_detail::inline TILEWRIGHT_BACKEND

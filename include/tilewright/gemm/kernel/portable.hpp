// The kernel around the main loops that need nothing of Hopper. All warps of a persistent block do the same:
// they take a work tile, load and multiply its operands, and run its epilogue.
//
// A main loop is a class with
//   Mma                               the tiled MMA, which says which thread holds which accumulator
//   accumulate(arguments, work, acc)  static; it leaves no copy to shared memory in flight
//   put_in_order(acc)                 static and optional; until then, they may lie in an order of its own
#pragma once

#include <tilewright/arch/sm90/control.hpp>
#include <tilewright/gemm/epilogue/slab_epilogue.hpp>
#include <tilewright/gemm/kernel/launching.hpp>
#include <tilewright/gemm/scheduler/stream_k.hpp>
#include <tilewright/gemm/scheduler/tile_scheduler.hpp>

namespace tilewright::gemm_detail {

template <class Operation>
struct PortableParameters {
  Arguments arguments;
  Operation operation;
};

// `Named::config` is the KernelConfig: nvcc cannot launch a kernel that has it as a template argument.
template <class Named, class Mainloop, class Operation>
__global__ void __launch_bounds__(Named::config.threads(), Named::config.blocks_per_sm)
    portable_gemm(const __grid_constant__ PortableParameters<Operation> parameters) {
  constexpr KernelConfig cfg = Named::config;
  constexpr int warps = cfg.threads() / 32;
  using Epilogue = SlabEpilogue<cfg, typename Mainloop::Mma>;
  using Accumulators = typename Epilogue::Accumulators;
  const Arguments& arguments = parameters.arguments;
  arch::grid_dependency_wait();  // the kernel before may still use any of the matrices, or the workspace
  arch::launch_dependents();

  const ClusterCoordinate cluster = find_cluster_coordinate<false>(arguments.schedule);
  TileScheduler scheduler(arguments.schedule, cluster);
  while (true) {
    WorkTile work = scheduler.next();
    if (work.steps == WorkTile::finished) break;
    if constexpr (cfg.wgrad) align_steps<cfg.tile_k()>(arguments.schedule, work);
    const Scale scale(arguments.epilogue, work.batch);
    Accumulators acc;
    clear(acc);
    if constexpr (is_explained) name_tensor("accumulators", acc, "value,m,n");
    Mainloop::accumulate(arguments, work, acc);

    const StreamKReduction<Accumulators> stream_k(arguments.partials,
                                                  cluster.worker * warps + opaque_thread() / 32, warps);
    if (stream_k.reduce(acc, work)) {
      if constexpr (requires { Mainloop::put_in_order(acc); }) Mainloop::put_in_order(acc);
      Epilogue::run(acc, arguments.epilogue, work, scale, parameters.operation);
    }
    __syncthreads();  // the next tile's operands overwrite what slower warps still read
  }
}

template <class Named, class Mainloop, class Operation>
void launch_portable(const Arguments& arguments, const void* operation, void* stream) {
  launch_gemm<Named::config>(portable_gemm<Named, Mainloop, Operation>,
                             {arguments, operation_at<Operation>(operation)}, arguments, stream);
}

}  // namespace tilewright::gemm_detail

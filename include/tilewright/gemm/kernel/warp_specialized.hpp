// The GEMM of Hopper and SM120. A block is persistent, and composes four parts:
//   scheduler  finds the block's work tiles, and passes them on through a queue
//   producer   the first warpgroup, which fills a ring of stages with A and B
//   main loop  the consumer warpgroups multiply those stages into their accumulators
//   epilogue   the same warps apply the operations to the accumulators, and store D
#pragma once

#include <tilewright/gemm/epilogue/cluster_epilogue.hpp>
#include <tilewright/gemm/epilogue/register_epilogue.hpp>
#include <tilewright/gemm/kernel/launching.hpp>
#include <tilewright/gemm/mainloop/group_mask.hpp>
#include <tilewright/gemm/producer/row_gather.hpp>
#include <tilewright/gemm/producer/tma_producer.hpp>
#include <tilewright/gemm/scheduler/consumer_turns.hpp>
#include <tilewright/gemm/scheduler/stream_k.hpp>

namespace tilewright::gemm_detail {

template <class Operation>
struct WarpSpecializedParameters {
  TmaParameters tma;
  TmaDescriptor d;
  Arguments arguments;
  Operation operation;
};

template <KernelConfig cfg, class Mainloop, class Operation>
struct WarpSpecializedGemm {
  using Parameters = WarpSpecializedParameters<Operation>;
  using Producer = TmaProducer<cfg>;
  using Epilogue = std::conditional_t<cfg.swapped(), ClusterEpilogue<cfg>, RegisterEpilogue<cfg>>;
  using Accumulators = typename Accumulator<cfg>::Accumulators;

  // It starts on 1024 bytes, the period of the 128-byte swizzle, and the buffers are a multiple of that.
  struct SharedStorage {
    typename Epilogue::Buffers buffers;
    Stages<cfg> stages;
    WorkQueue queue;
    Mailbox mailbox;
    TurnBarriers turns;
    typename Epilogue::Barriers barriers;
  };
  static_assert(sizeof(SharedStorage) <= kernel_traits<cfg>.shared_bytes);

  TILEWRIGHT_DEVICE static void run(const Parameters& parameters) {
    const Arguments& arguments = parameters.arguments;
    auto& shared = *reinterpret_cast<SharedStorage*>(arch::dynamic_shared_memory());
    const int warp = __shfl_sync(0xFFFFFFFF, static_cast<int>(threadIdx.x / 32), 0);
    const ClusterCoordinate cluster =
        find_cluster_coordinate<scheduler_traits<cfg>.has_clusters>(arguments.schedule);
    if constexpr (is_explained) name_stage_ring<cfg>(arguments, shared.stages), shared.queue.name();

    // Each role waits for the whole cluster's arrival before it uses a barrier, which is then initialized.
    if (warp < 4) {
      if (warp == 1 && arch::elect_one())
        prefetch_descriptors(arguments, parameters.tma.a, parameters.tma.b, parameters.d);
      arch::cluster_arrive_relaxed();
      arch::lower_registers<producer_traits<cfg>.registers>();
      if (warp == 0)
        return Producer(arguments, parameters.tma, shared.stages, shared.queue, shared.mailbox, cluster)
            .run();
      arch::cluster_wait();
      const int thread = static_cast<int>(threadIdx.x) - 32;
      if constexpr (cfg.gathers_rows)
        gather_rows<cfg>(arguments, parameters.operation.rows, shared.stages, shared.queue, thread);
      else
        run_producer_warp<cfg, Mainloop>(arguments, shared.stages, shared.queue, thread);
    } else {
      if (warp < 8 && arch::elect_one()) init_barriers(arguments, shared, cluster.rank, warp - 4);
      arch::cluster_arrive_relaxed();
      arch::raise_registers<kernel_traits<cfg>.consumer_registers>();
      clear_missing_rows<cfg>(arguments, shared.stages.a, static_cast<int>(threadIdx.x) - 128);
      arch::cluster_wait();
      arch::grid_dependency_wait();  // the kernel before may still use C, D, the scales or the workspace
      consume(parameters, shared, cluster, warp - 4);
    }
  }

  // Four warps share this, because the producer is waiting.
  TILEWRIGHT_DEVICE static void init_barriers(const Arguments& arguments, SharedStorage& shared, int rank,
                                              int warp) {
    const Schedule& schedule = arguments.schedule;
    if (warp == 0) {
      init_each(shared.stages.ring.full, 1 + ProducerTasks<cfg>(arguments).arrivals());
    } else if (warp == 1) {
      init_each(shared.stages.ring.empty, 4 * cfg.team() * schedule.cluster_m * schedule.cluster_n);
    } else if (warp == 2) {
      shared.queue.ring.init(1, 4 * cfg.consumers + ProducerTasks<cfg>(arguments).warps());
      if (scheduler_traits<cfg>.is_dynamic && schedule.dynamic) shared.mailbox.init(schedule, rank);
    } else {
      if (cfg.pingpong()) init_each(shared.turns, 4);
      shared.barriers.init(schedule);
    }
    arch::fence_mbarrier_init();
  }

  // `warp` counts consumer warps, and is the same in every lane.
  TILEWRIGHT_DEVICE static void consume(const Parameters& parameters, SharedStorage& shared,
                                        ClusterCoordinate cluster, int warp) {
    const Arguments& arguments = parameters.arguments;
    const Schedule& schedule = arguments.schedule;
    const int member = cfg.pingpong() ? 0 : warp / 4;  // this warpgroup's number in its team
    WorkReader queue(shared.queue);
    RingReader ring(shared.stages.ring, cluster.part,
                    producer_traits<cfg>.multicasts ? schedule.cluster_m * schedule.cluster_n : 1);
    const ConsumerTurns<cfg.pingpong()> turns(shared.turns, warp / 4);
    Epilogue epilogue(arguments, parameters.d, shared.buffers, shared.barriers, cluster, warp);

    for (int item = 0;; ++item) {
      const WorkTile work = queue.next();
      if (work.steps == WorkTile::finished) break;
      if (!turns.is_mine(item)) {
        ring.skip(work.steps);
        continue;
      }
      const int c_stages = StagedC<cfg>::uniform_count(arguments.epilogue, work);
      if (!cfg.pingpong() && !cfg.swapped() && !cfg.wgrad &&
          __all_sync(0xFFFFFFFF, work.row + 64 * member >= work.row_end)) {
        // This warpgroup's rows all lie outside D, so it only keeps the ring turning.
        TILEWRIGHT_NO_UNROLL
        for (int i = 0; i < work.steps + c_stages; ++i) ring.release(ring.wait_full());
        continue;
      }

      const Scale scale(arguments.epilogue, work.batch);
      epilogue.prefetch(work, parameters.operation);
      // They are cleared, not overwritten by the first MMA: ptxas would keep undefined registers alive for
      // every loop.
      Accumulators acc;
      clear(acc);
      if constexpr (Mainloop::is_asynchronous)
        warpgroup_fence_operand(acc);  // keeps each loop from clearing them again
      if constexpr (is_explained) name_tensor("accumulators", acc, "value,m,n");
      turns.wait(item);
      if constexpr (cfg.wgrad) {
        accumulate_masking(arguments, shared.stages, ring, member, work, acc);
      } else if (work.steps > 0) {
        Mainloop(arguments, shared.stages, ring, member).accumulate(acc, work.steps, [&] { turns.pass(); });
      } else {
        turns.pass();
      }

      // The operation takes a copy of `ring`, which must stay in uniform registers: ptxas takes the
      // epilogue's branches for divergent.
      const StagedC<cfg> add_staged_c(arguments.epilogue, shared.stages, ring, warp);
      if constexpr (epilogue_traits<cfg>.stages_c) ring.skip(c_stages);
      if constexpr (scheduler_traits<cfg>.has_stream_k) {
        constexpr int warps = 4 * cfg.team();
        int slot = cfg.pingpong() ? warp % warps : warp;
        if constexpr (cfg.pingpong())
          arch::hold_register(slot);  // keeps ptxas from hoisting the slot's address, which would spill
        const StreamKReduction<Accumulators, Mainloop::is_asynchronous && cfg.promotes()> stream_k(
            arguments.partials, static_cast<int>(blockIdx.x) * warps + slot,
            cluster_blocks(schedule) * warps);
        if (!stream_k.reduce(acc, work)) continue;
      }
      epilogue.run(acc, work, scale, parameters.operation, add_staged_c);
    }
    epilogue.drain();
  }

  // Only a group's first and last stage can need a mask, so the main loop is interrupted just before the
  // last.
  TILEWRIGHT_DEVICE static void accumulate_masking(const Arguments& arguments, Stages<cfg>& stages,
                                                   RingReader<Stages<cfg>::count>& ring, int member,
                                                   const WorkTile& work, Accumulators& acc) {
    constexpr int threads = 128 * cfg.consumers;
    TILEWRIGHT_NO_UNROLL
    for (int done = 0; done < work.steps;) {
      const GroupMask<cfg> mask(arguments.schedule, work, work.start() + done * work.direction);
      if (__any_sync(0xFFFFFFFF, mask.is_needed())) {
        const int slot = RingReader(ring).wait_full();  // on a copy, for the main loop takes the slot
        mask.template apply<threads>(stages_of<cfg, cfg.tile_m, Major::K>(stages.a)(_, _, slot),
                                     stages_of<cfg, cfg.tile_n, Major::K>(stages.b)(_, _, slot),
                                     opaque_thread() - 128);
        arch::fence_proxy_async();             // wgmma reads the zeros through the async proxy,
        arch::named_barrier_sync(1, threads);  // and each warp reads rows that others have masked
      }
      const int steps = max(work.steps - done - 1, 1);
      Mainloop(arguments, stages, ring, member).accumulate(acc, steps, [] {});
      done += steps;
    }
  }

  static void launch(void (*kernel)(Parameters), const Arguments& arguments, const void* operation,
                     void* stream) {
    Parameters parameters{TmaParameters{}, Epilogue::describe(arguments), arguments,
                          operation_at<Operation>(operation)};
    parameters.tma = Producer::describe(parameters.arguments);
    launch_gemm<cfg>(kernel, parameters, arguments, stream);
  }
};

// `Named::config` is the KernelConfig: nvcc cannot launch a kernel that has it as a template argument.
template <class Named, template <KernelConfig> class Mainloop, class Operation>
__global__ void __launch_bounds__(Named::config.threads(), Named::config.blocks_per_sm)
    warp_specialized_gemm(const __grid_constant__ WarpSpecializedParameters<Operation> parameters) {
  WarpSpecializedGemm<Named::config, Mainloop<Named::config>, Operation>::run(parameters);
}

template <class Named, template <KernelConfig> class Mainloop, class Operation>
void launch_warp_specialized(const Arguments& arguments, const void* operation, void* stream) {
  WarpSpecializedGemm<Named::config, Mainloop<Named::config>, Operation>::launch(
      warp_specialized_gemm<Named, Mainloop, Operation>, arguments, operation, stream);
}

}  // namespace tilewright::gemm_detail

// The main loop on tcgen05. One warp issues every MMA, for its block or as the leader of a pair. It never
// waits for one: commits hand the stages back to the TMA warps, and the accumulators on to the epilogue
// warps.
#pragma once

#include <tilewright/gemm/mainloop/group_mask.hpp>
#include <tilewright/gemm/producer/tcgen05_producer.hpp>
#include <tilewright/sm107.hpp>

namespace tilewright::gemm_detail {

// How tensor memory is divided, and the ring that guards its accumulators. An object lives in shared memory.
// `cfg`'s tile is one block's, and a pair's is twice as high.
template <KernelConfig cfg>
struct TensorMemory {
  static constexpr int blocks = cfg.paired ? 2 : 1;
  // An accumulator has a row for each of the 128 lanes. Those of one tile share each B.
  static constexpr int parts = cfg.tile_m / 128;
  // Accumulators fill the columns that the scales leave, and take turns.
  static constexpr int scale_columns = producer_traits<cfg>.scales_per_stage / 32;
  static constexpr int count = ((cfg.wide_k ? 576 : 512) - scale_columns) / cfg.tile_n;
  static constexpr int first_scale_column = count * cfg.tile_n;
  static_assert(parts <= count && cfg.reuses_b == (parts == 2));

  using Allocator = TMEM::Allocator<blocks, (first_scale_column + scale_columns > 512)>;
  static constexpr int columns = Allocator::round_up(first_scale_column + scale_columns);

  static constexpr arch::MmaKind kind = cfg.math == Math::bits16    ? arch::MmaKind::f16
                                        : cfg.math == Math::scaled4 ? arch::MmaKind::mxf4nvf4
                                        : cfg.math == Math::scaled8 ? arch::MmaKind::mxf8f6f4
                                                                    : arch::MmaKind::f8f6f4;
  // T stands for all types of its width: the instruction descriptor names the real ones.
  using T = std::conditional_t<cfg.a_bits() == 16, half_t,
                               std::conditional_t<cfg.a_bits() == 8, float_e4m3_t, float_e2m1_t>>;
  template <Major a_major = Major::K, Major b_major = Major::K, int scale_length = cfg.scaled() ? 32 : 0>
  using Mma = MMA_Atom<detail::Umma<detail::UmmaForm<kind, blocks, false, cfg.wide_k>, T, T, float,
                                    128 * blocks, cfg.tile_n, a_major, b_major, float_ue8m0_t, scale_length>>;

  StageRing<count> ring;  // in a pair, only the leader's `empty` barriers are used
  std::uint32_t address;

  // tensor memory ((128, tile_n), accumulator)
  TILEWRIGHT_DEVICE static auto accumulators_at(std::uint32_t start) {
    auto all = Mma<>::make_fragment_C(Shape<Shape<_128, Int<cfg.tile_n>>, Int<count>>{});
    all.data() = start;
    return all;
  }

  // With block128 scales each step has an accumulator of its own, which the epilogue warps scale as they add
  // it up.
  TILEWRIGHT_DEVICE static bool promotes_each_step(const Arguments& arguments) {
    static_assert(cfg.math != Math::fp8 || parts == 1,
                  "the epilogue warps cannot hold the accumulators of two parts");
    return cfg.math == Math::fp8 && arguments.block_scales_a.data != nullptr;
  }

  // For `tilewright explain`.
  TILEWRIGHT_DEVICE void name() {
    name_array("accumulators full", ring.full, count);
    name_array("accumulators empty", ring.empty, count);
    name_array("tensor memory's address", &address);
    name_tensor("accumulators", accumulators_at(address), "value,stage");
    if constexpr (cfg.scaled()) {
      using Bytes = Layout<Shape<_128, Int<4 * scale_columns>>, Stride<TMEM::DP<std::uint8_t>, _1>>;
      name_tensor("copied scales",
                  make_tensor(make_tmem_ptr<std::uint8_t>(address + first_scale_column), Bytes{}),
                  "lane,byte");
    }
  }
};

template <KernelConfig cfg>
class Tcgen05Mainloop {
  using Memory = TensorMemory<cfg>;
  static constexpr int parts = Memory::parts;

 public:
  // On the host. The instruction descriptor holds the operands' types, so one loop serves them all.
  static std::uint32_t describe(const Arguments& arguments) {
    arch::InstructionDescriptor instruction = Memory::template Mma<>::description;
    instruction.a = mma_type_named(arguments.a.type);
    instruction.b = mma_type_named(arguments.b.type);
    instruction.scale = mma_type_named(arguments.b.scales.type);
    instruction.a_mn_major = arguments.a.mn_major;
    instruction.b_mn_major = arguments.b.mn_major;
    return instruction.bits();
  }

  // With `gathered`, threads write to the stages, perhaps in the other block.
  TILEWRIGHT_DEVICE Tcgen05Mainloop(const Arguments& arguments, std::uint32_t instruction, bool gathered,
                                    Stages<cfg>& stages, Memory& memory)
      : arguments_(arguments),
        instruction_(instruction),
        gathered_(gathered),
        stages_(stages),
        targets_(memory.ring),
        address_(memory.address) {}

  TILEWRIGHT_DEVICE void run(WorkQueue& queue) {
    if constexpr (cfg.scaled()) {
      if constexpr (cfg.math == Math::scaled4) {
        if (arguments_.a.scales.shift == 4) return run_as<Major::K, Major::K, 16>(queue);
      }
      run_as<Major::K, Major::K, 32>(queue);
    } else {
      with_major<mainloop_traits<cfg>.reads_mn_major_a>(arguments_.a, [&](auto a) {
        with_major<mainloop_traits<cfg>.reads_mn_major_b>(
            arguments_.b, [&](auto b) { run_as<decltype(a)::value, decltype(b)::value, 0>(queue); });
      });
    }
  }

 private:
  static constexpr arch::MmaType mma_type_named(std::int32_t type) {
    using enum arch::MmaType;
    switch (type) {
      case TILEWRIGHT_BF16: return bf16;
      case TILEWRIGHT_F16: return f16;
      case TILEWRIGHT_E4M3: return e4m3;
      case TILEWRIGHT_E5M2: return e5m2;
      case TILEWRIGHT_E2M1: return e2m1;
      case TILEWRIGHT_E2M3: return e2m3;
      case TILEWRIGHT_E3M2: return e3m2;
      case TILEWRIGHT_UE4M3: return ue4m3;
      case TILEWRIGHT_UE5M3: return ue5m3;
      default: return ue8m0;
    }
  }

  template <Major a_major, Major b_major, int scale_length>
  TILEWRIGHT_DEVICE void run_as(WorkQueue& work_queue) {
    WorkReader queue(work_queue);
    for (WorkTile work = queue.next(); work.steps != WorkTile::finished; work = queue.next()) {
      const int together = Memory::promotes_each_step(arguments_) ? 1 : work.steps;
      TILEWRIGHT_NO_UNROLL
      for (int done = 0; done < work.steps; done += together)
        accumulate<a_major, b_major, scale_length>(work, done, together);
    }
  }

  // Takes the work's next `steps` stages after `done`, and leaves their product in the next accumulators.
  template <Major a_major, Major b_major, int scale_length>
  TILEWRIGHT_DEVICE void accumulate(const WorkTile& work, int done, int steps) {
    int targets[parts];
    TILEWRIGHT_UNROLL
    for (int& target : targets)
      target = targets_.acquire();  // the epilogue warps of both blocks have left it
    TILEWRIGHT_NO_UNROLL
    for (int step = 0; step < steps; ++step, ++ring_) {
      const int slot = ring_.index();
      const std::uint32_t full = arch::shared_address(&stages_.ring.full[slot]);
      if (gathered_) {
        arch::mbarrier_wait_cluster(full, ring_.phase());
      } else {
        arch::mbarrier_wait(full, ring_.phase());
      }
      if constexpr (cfg.wgrad)
        mask_other_groups({arguments_.schedule, work, work.first_step + done + step}, slot);
      tcgen05_after_thread_sync();
      multiply<a_major, b_major, scale_length>(slot, targets, step == 0);
      commit(stages_.ring.empty[slot]);
    }
    TILEWRIGHT_UNROLL
    for (const int target : targets) commit(*targets_.full_barrier(target));
  }

  TILEWRIGHT_DEVICE void mask_other_groups(const GroupMask<cfg>& mask, int slot) const {
    if (!__any_sync(0xFFFFFFFF, mask.is_needed())) return;
    mask.template apply<32>(stages_of<cfg, cfg.tile_m, Major::K>(stages_.a)(_, _, slot),
                            stages_of<cfg, cfg.tile_n, Major::K>(stages_.b)(_, _, slot), opaque_lane());
    arch::fence_proxy_async();  // tcgen05 reads the zeros through the async proxy,
    __syncwarp();               // and one lane issues the MMAs
  }

  template <Major a_major, Major b_major, int scale_length>
  TILEWRIGHT_DEVICE void multiply(int slot, const int (&targets)[parts], bool first) {
    typename Memory::template Mma<a_major, b_major, scale_length> mma;
    mma.idesc_ = instruction_;
    const auto a = in_slot(mma.descriptors_A(stages_of<cfg, cfg.tile_m, a_major>(stages_.a)(_, _, 0)),
                           slot * Stages<cfg>::a_bytes);
    const auto b =
        in_slot(mma.descriptors_B(stages_of<cfg, producer_traits<cfg>.b_rows, b_major>(stages_.b)(_, _, 0)),
                slot * Stages<cfg>::b_bytes);
    const auto acc = Memory::accumulators_at(address_);
    const auto issue = [&](auto atom_for) {
      TILEWRIGHT_UNROLL
      for (int k = 0; k < size<2>(a); ++k) {
        mma.accumulate_ = first && k == 0 ? UMMA::ScaleOut::Zero : UMMA::ScaleOut::One;
        TILEWRIGHT_UNROLL
        for (int part = 0; part < parts; ++part) {
          if constexpr (cfg.reuses_b)
            mma.collect_b_ = part == 0 ? UMMA::CollectB::fill : UMMA::CollectB::last_use;
          gemm(atom_for(part, k), a(_, part, k), b(_, 0, k), acc(_, targets[part]));
        }
      }
    };
    if constexpr (scale_length == 0) {
      issue([&](int, int) { return mma; });
    } else {
      auto of_a = mma.make_fragment_SFA(Shape<Int<cfg.tile_m>, Int<cfg.tile_k()>>{});  // ((128, k), part, k)
      auto of_b = mma.make_fragment_SFB(Shape<Int<cfg.tile_n>, Int<cfg.tile_k()>>{});  // ((tile_n, k), 1, k)
      of_a.data() = address_ + Memory::first_scale_column;
      of_b.data() = of_a.data().get() + TMEM::columns_v<decltype(of_a)>;
      // These run behind the last step's MMAs, which read the same columns.
      if (arch::elect_one()) {
        copy_scales<Tcgen05Operand<cfg, Factor::a>, scale_length>(slot, of_a);
        copy_scales<Tcgen05Operand<cfg, Factor::b>, scale_length>(slot, of_b);
      }
      issue([&](int part, int k) { return mma.with(mma.accumulate_, of_a(_, part, k), of_b(_, 0, k)); });
    }
  }

  // descriptors (1, part, k). The slot's offset is added to a descriptor, so that the loop computes no
  // address.
  template <class Descriptors>
  TILEWRIGHT_DEVICE static auto in_slot(const Descriptors& first, int bytes) {
    return make_tensor(first.data() + bytes / 16, first.layout());
  }

  template <class Side, int scale_length, class Fragment>
  TILEWRIGHT_DEVICE void copy_scales(int slot, const Fragment& fragment) const {
    const auto tiles =
        Sm1xxBlockScaledConfig<scale_length>::tiles(Int<Side::scale_rows>{}, Int<cfg.tile_k()>{}, _1{});
    copy(SM100_UTCCP_4x32dp128bit<Memory::blocks>{},
         make_tensor(make_smem_ptr(Side::scales(stages_, slot)), tiles)(_, _, 0), fragment);
  }

  TILEWRIGHT_DEVICE static void commit(std::uint64_t& barrier) {
    if constexpr (cfg.paired) {
      umma_arrive_multicast_2x1SM(&barrier, 0b11);
    } else {
      umma_arrive(&barrier);
    }
  }

  const Arguments& arguments_;
  std::uint32_t instruction_;
  bool gathered_;
  Stages<cfg>& stages_;
  RingWriter<Memory::count> targets_;
  PipelineState<Stages<cfg>::count> ring_;
  std::uint32_t address_;
};

}  // namespace tilewright::gemm_detail

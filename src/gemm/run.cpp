#include "gemm/run.hpp"

#include <atomic>
#include <random>

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

// Never 0, and never the same twice. It starts at random, so that no stale contents of a workspace match it.
std::uint64_t next_ticket() {
  static std::atomic<std::uint64_t> count = [] {
    std::random_device entropy;
    return std::uniform_int_distribution<std::uint64_t>()(entropy);
  }();
  return count.fetch_add(2, std::memory_order_relaxed) | 1;
}

// The passes before the GEMM. Each points the operand at what it has made in the workspace.
class Preparation {
 public:
  Preparation(const KernelConfig& cfg, char* workspace, void* stream)
      : cfg_(cfg), workspace_(workspace), stream_(stream) {}

  void prepare(Arguments& arguments, const Plan& plan) const {
    const Repack a = route(arguments.a, plan.a), b = route(arguments.b, plan.b);
    if (a.target != nullptr || b.target != nullptr) launch_repack(a, b, stream_);
  }

 private:
  // Returns what is left to do: operands of whole bytes are repacked together.
  Repack route(Operand& operand, const OperandPlan& plan) const {
    if (plan.packed_scale_bytes > 0) pack_scales(operand, plan);
    if (plan.dequantized) dequantize(operand, plan);
    Repack job{operand, nullptr, plan.row_bytes, cfg_.passes()};
    operand.mn_major = plan.mn_major;
    operand.trimmed = plan.trimmed;
    operand.scales.gathered = plan.gathers_scales;
    operand.gathered = plan.is_loaded_by_threads();
    if (plan.route != Route::repacked) return job;

    if (plan.mn_major) {
      std::swap(job.source.rows, job.source.depth);
      std::swap(job.source.row_stride, job.source.k_stride);
    }
    job.target = point_at_copy(operand, plan);
    if (cfg_.passes() > 1) operand.depth = static_cast<int>(operand.row_stride);
    if (bits_of(operand.type) < 8) {
      launch_repack_bits(job, stream_);
      job.target = nullptr;
    }
    return job;
  }

  void pack_scales(Operand& operand, const OperandPlan& plan) const {
    const int count = ((operand.depth - 1) >> operand.scales.shift) + 1;
    void* target = workspace_ + plan.packed_scale_offset;
    launch_pack_scales({operand.scales, target, operand.rows, count, operand.batches}, stream_);
    operand.scales = packed_at(target, operand.scales, count,
                               operand.batches > 1 ? plan.packed_scale_bytes / operand.batches : 0);
  }

  void dequantize(Operand& operand, const OperandPlan& plan) const {
    const Operand narrow = operand;
    operand.type = TILEWRIGHT_BF16;
    operand.scales = {};
    if (plan.bytes == 0) return;
    void* target = point_at_copy(operand, plan);
    const tilewright_matrix wide{target, operand.row_stride, 1, operand.batch_stride, operand.type};
    launch_dequantize({narrow, wide, {}, 0, 0}, stream_);
  }

  void* point_at_copy(Operand& operand, const OperandPlan& plan) const {
    const std::int64_t pitch = plan.row_bytes * 8 / bits_of(operand.type);
    operand.row_stride = plan.mn_major ? 1 : pitch;
    operand.k_stride = plan.mn_major ? pitch : 1;
    operand.batch_stride = operand.batches > 1 ? pitch * (plan.mn_major ? operand.depth : operand.rows) : 0;
    operand.rounding = Rounding::none;
    operand.data = workspace_ + plan.offset;
    return workspace_ + plan.offset;
  }

  const KernelConfig& cfg_;
  char* workspace_;
  void* stream_;
};

// `readers` clusters read each tile of one of the operand's matrices.
void advise_cache(Operand& operand, const Schedule& schedule, int readers) {
  operand.streamed = readers == 1 && (schedule.workspace_split_k || operand.batches == schedule.batch);
}

// Points the GEMM at `target` for its partial sums, and returns the job of making D from them.
SplitKReduction divert_to_workspace(Arguments& arguments, void* target) {
  const Schedule& s = arguments.schedule;
  const std::int64_t pitch = split_k_pitch(s);
  const std::int32_t type = arguments.a.type == TILEWRIGHT_INT8 ? TILEWRIGHT_INT32 : TILEWRIGHT_F32;
  const SplitKReduction job{{target, pitch, 1, pitch * s.m, type}, s.batch, s.m, arguments.epilogue};
  EpilogueArguments& bare = arguments.epilogue = {};
  bare.d = job.partials;
  // The last tile has accumulators for the padding, which are never used.
  bare.columns = static_cast<int>(pitch);
  bare.store = StoreMode::vectors;
  return job;
}

}  // namespace

void throw_launch_failure(const char* message) { throw Failure(TILEWRIGHT_LAUNCH_FAILED, message); }

void run(const Plan& plan, const Problem& problem, const tilewright_options& options, const void* operation) {
  const Kernel& kernel = *plan.kernel;
  Arguments arguments = (plan.transpose ? transposed(problem) : problem).arguments;
  arguments.schedule = plan.schedule;
  arguments.schedule.offsets = problem.arguments.schedule.offsets;
  arguments.prefetch_steps = plan.prefetch_steps;
  arguments.lead_steps = plan.lead_steps;
  arguments.stages = plan.occupancy.stages;
  arguments.epilogue.store = plan.store;
  arguments.epilogue.staged_c = plan.staged_c;

  advise_cache(arguments.a, plan.schedule, plan.schedule.tiles_n);
  advise_cache(arguments.b, plan.schedule, plan.schedule.tiles_m);
  // A D that L2 cannot hold would only push the operands out.
  const Schedule& s = plan.schedule;
  arguments.epilogue.streamed = 2.0 * s.m * s.n * (s.grouping == Grouping::rows ? 1 : s.batch) > 6e7;

  char* workspace = static_cast<char*>(options.workspace);
  if (plan.workspace_bytes > 0)
    workspace += -reinterpret_cast<std::uintptr_t>(workspace) % workspace_alignment;
  if (s.share > 0 || s.dynamic) {
    arguments.partials = {workspace + plan.partials_offset,
                          reinterpret_cast<std::uint64_t*>(workspace + plan.flags_offset), next_ticket()};
  }
  Preparation(kernel.traits.cfg, workspace, options.stream).prepare(arguments, plan);
  if (!s.workspace_split_k) return kernel.launcher(arguments, operation, options.stream);
  const SplitKReduction job = divert_to_workspace(arguments, workspace + plan.partials_offset);
  kernel.launcher(arguments, operation, options.stream);
  launch_split_k_reduction(job, options.stream);
}

}  // namespace tilewright::gemm_detail

#include "gemm/routes.hpp"

#include <tilewright/quantize.h>

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

struct Side {
  const OperandTraits& operand;
  int rows, batches;
  bool takes_mn_major, is_a;
};

// Rows of a copy start on 128 bytes. Those of 4- and 6-bit elements are also whole steps of any kernel.
std::int64_t padded_bytes(std::int64_t elements, int bits) {
  const int unit = bits < 8 ? 256 : 1024 / bits;
  return divide_up(elements, unit) * unit * bits / 8;
}

// A copy may start anywhere along an operand's outer mode, but only on 16 bytes along its contiguous one.
// Groups start anywhere, so the mode that they split must be the outer one, unless the kernel masks them.
OperandPlan route_elements(const ProducerTraits& producer, const ProblemTraits& traits, const Side& side) {
  const KernelConfig& cfg = producer.cfg;
  const bool k_major_works = cfg.wgrad || traits.grouping != Grouping::depth;
  const bool fma = cfg.form == Form::fma;  // it converts only element by element
  if (cfg.gathers_rows && side.is_a) return {.route = Route::indexed};
  if (traits.math == Math::narrow && !cfg.dequantizes() && !cfg.scaled() &&
      side.operand.type != TILEWRIGHT_BF16) {
    return {.route = fma || !k_major_works || traits.k == 0 ? Route::gathered : Route::direct,
            .dequantized = true,
            .row_bytes = padded_bytes(traits.k, 16)};
  }
  if (traits.k == 0 || (fma && traits.math != Math::f32)) return {.route = Route::gathered};
  const Access access = side.operand.access;
  const bool along_columns = access == Access::along_columns;
  const bool copies = producer.supports(side.operand, along_columns ? side.rows : traits.k);
  if (cfg.passes() == 1 && copies) {
    if (access == Access::along_rows && k_major_works) return {.route = Route::direct};
    if (along_columns && side.takes_mn_major) return {.route = Route::direct, .mn_major = true};
  }
  // A dequantizing kernel gathers or declines: where a copy pays, a copy in bf16 for another kernel pays
  // more.
  if (!traits.has_workspace || !(k_major_works || side.takes_mn_major) || cfg.dequantizes())
    return {.route = Route::gathered};
  const bool columns_run = access == Access::unaligned_columns || (along_columns && !copies);
  const bool mn_major = side.takes_mn_major && (!k_major_works || (columns_run && side.rows >= 64));
  return {
      .route = Route::repacked,
      .mn_major = mn_major,
      .row_bytes = padded_bytes(mn_major ? side.rows : traits.k, bits_of(side.operand.type)) * cfg.passes()};
}

// The size of one part of the workspace. The limit leaves room for the sum of all parts.
std::int64_t part_bytes(std::int64_t bytes, std::int64_t count) {
  if (count > 0 && bytes > (std::int64_t{1} << 60) / count)
    unsupported("the workspace size overflows: a copy of one operand would take more than 2^60 bytes");
  return bytes * count;
}

OperandPlan route_operand(const ProducerTraits& producer, const ProblemTraits& traits, const Side& side) {
  OperandPlan plan = route_elements(producer, traits, side);
  plan.bytes = part_bytes(plan.row_bytes, std::int64_t{plan.mn_major ? traits.k : side.rows} * side.batches);
  if (side.operand.scales != ScaleForm::none && !plan.dequantized &&
      !producer.reads_scales(traits, side.is_a)) {
    plan.packed_scale_bytes = part_bytes(
        tilewright_packed_scales_bytes(side.rows, divide_up(traits.k, traits.scale_span)), side.batches);
  }
  const bool is_packed = plan.packed_scale_bytes > 0 || side.operand.scales == ScaleForm::packed;
  plan.gathers_scales = producer.for_tcgen05 && producer.cfg.scaled() &&
                        !(is_packed && producer.meets_scale_tiles(traits, side.is_a));
  return plan;
}

}  // namespace

std::string_view route_operands(Plan& plan, const ProblemTraits& traits) {
  const ProducerTraits& producer = plan.kernel->traits.producer;
  const bool odd_halves = traits.swiglu && traits.columns() % 8 != 0;  // the second starts off 16 bytes
  const bool a_mn_major = producer.loads_mn_major_a && traits.grouping != Grouping::rows;
  const bool b_mn_major = producer.loads_mn_major_b && !odd_halves;
  plan.a = route_operand(producer, traits, {traits.a, traits.m, traits.a_batches, a_mn_major, true});
  plan.b = route_operand(producer, traits, {traits.b, traits.n, traits.b_batches, b_mn_major, false});
  for (const OperandPlan* operand : {&plan.a, &plan.b}) {
    if (operand->route == Route::gathered && (producer.stages_vector_scales || producer.cfg.gathers_rows))
      return "it cannot read an operand where it lies, and no copy in a workspace can be had";
    if (!traits.has_workspace && operand->bytes > 0) return "it needs workspace, for the operands in bf16";
    if (!traits.has_workspace && operand->packed_scale_bytes > 0)
      return "it needs workspace, or packed scales";
  }
  return {};
}

double preparation_microseconds(const Plan& plan, const ProblemTraits& traits, const Device& device) {
  constexpr double launch = 2.3;
  // These passes reach about half of memory's rate.
  const auto pass = [&](double bytes) {
    return bytes > 0 ? launch + 2 * bytes / device.memory_bytes_per_microsecond : 0;
  };
  const auto prepare = [&](const OperandPlan& operand, int type) {
    return pass(operand.dequantized ? static_cast<double>(operand.bytes) * (1 + bits_of(type) / 16.0) : 0) +
           pass(2 * static_cast<double>(operand.packed_scale_bytes));
  };
  return prepare(plan.a, traits.a.type) + prepare(plan.b, traits.b.type);
}

void lay_out_workspace(Plan& plan) {
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  std::size_t end = 0;
  const auto take = [&](std::int64_t bytes) {
    const std::size_t start = end;
    end += divide_up(bytes, workspace_alignment) * workspace_alignment;
    return start;
  };
  for (OperandPlan* operand : {&plan.a, &plan.b}) {
    operand->offset = take(operand->bytes);
    operand->packed_scale_offset = take(operand->packed_scale_bytes);
  }
  if (const Schedule& s = plan.schedule; s.share > 0) {
    const std::int64_t blocks = std::int64_t{s.workers} * s.cluster_m * s.cluster_n;
    plan.partials_offset = take(blocks * cfg.tile_m * cfg.tile_n * 4);
    plan.flags_offset = take(blocks * cfg.consumers * 4 * 8);
  }
  if (plan.schedule.dynamic) plan.flags_offset = take(16);  // a flag and two counters
  if (const Schedule& s = plan.schedule; s.workspace_split_k)
    plan.partials_offset = take(split_k_pitch(s) * s.m * s.batch * 4);
  plan.workspace_bytes = end == 0 ? 0 : end + workspace_alignment;
}

}  // namespace tilewright::gemm_detail

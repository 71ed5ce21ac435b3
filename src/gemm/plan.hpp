// Chooses a kernel and how to launch it: lists what is legal, and takes what the cost model likes best.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "gemm/catalogue.hpp"
#include "gemm/device.hpp"
#include "gemm/problem.hpp"

namespace tilewright::gemm_detail {

inline constexpr double no_ceiling = std::numeric_limits<double>::infinity();

// How an operand reaches shared memory.
enum class Route : std::uint8_t {
  direct,
  repacked,  // through a copy in the workspace
  gathered,  // element by element: slow, but it needs nothing
  indexed,   // row by row, in a kernel that gathers_rows
};

struct OperandPlan {
  Route route = Route::direct;
  bool mn_major = false;
  bool dequantized = false;     // the route starts from a copy in bf16, scales applied, in the workspace
  bool trimmed = false;         // as in Operand
  bool gathers_scales = false;  // as VectorScales::gathered
  std::int64_t row_bytes = 0, bytes = 0;            // of the copy, repacked or dequantized
  std::int64_t packed_scale_bytes = 0;              // of a packed copy of its scales
  std::size_t offset = 0, packed_scale_offset = 0;  // in the workspace

  bool is_loaded_by_threads() const { return route == Route::gathered || route == Route::indexed; }
};

// How a kernel fills an SM.
struct Occupancy {
  int blocks, stages, shared_bytes;
};

// What a kernel's name can fix after its '@'. -1 leaves a choice to the plan.
struct Choices {
  int transpose = -1;
  int cluster_m = -1, cluster_n = -1, split = -1;
  int stream_k = -1, share = -1;
  int splits = -1;  // at most
  int raster_group = -1, raster_by_columns = -1;
  int prefetch = -1, lead = -1;
  int reverse = -1, dynamic = -1;
};

struct Plan {
  const Kernel* kernel = nullptr;
  bool transpose = false;
  Schedule schedule{};  // without the offsets
  OperandPlan a{}, b{};
  bool staged_c = false;
  StoreMode store = StoreMode::none;  // of the kernel that writes D
  int prefetch_steps = 0, lead_steps = 0;
  Occupancy occupancy{};
  std::size_t partials_offset = 0, flags_offset = 0, workspace_bytes = 0;
  double microseconds = 0;
  bool is_tuned = false;
};

// The workspace's parts start at multiples of this from an address rounded up to it.
inline constexpr std::size_t workspace_alignment = 256;

// The kernel's best plan within `choices`; or why it has none, which is empty otherwise.
struct Verdict {
  Plan plan;
  std::string obstacle;
};
// If all its plans take longer than `ceiling`, the verdict holds any of them, with some time above that.
Verdict judge(const Kernel& kernel, const ProblemTraits& traits, const Device& device,
              const Choices& choices = {}, double ceiling = no_ceiling);

// Why the plan does not choose a kernel that can run; empty if it may.
std::string reservation_about(const Kernel& kernel, const ProblemTraits& traits, const Device& device);

// The cost model's choice.
Plan cheapest_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device);

// `forced` is as in tilewright_options.kernel.
Plan forced_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device,
                 std::string_view forced);

// Every launch that the cost model considers, of the kernels that it may choose.
std::vector<Plan> all_plans(std::span<const Kernel> kernels, const ProblemTraits& traits,
                            const Device& device);

// plan_text.cpp
Choices parse_choices(std::string_view text);
std::string full_name(const Plan& plan);
std::string explain(std::span<const Kernel> kernels, const Plan& plan, const ProblemTraits& traits,
                    const Device& device, std::string_view remark);

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// From row to row of a split's partial sums in the workspace: whole sectors.
inline std::int64_t split_k_pitch(const Schedule& schedule) { return divide_up(schedule.n, 8) * 8; }

// schedule.cpp

// Of a whole tile.
inline std::int64_t count_steps(const Schedule& s) { return divide_up(s.k, s.tile_k) * s.passes; }

// Shares the steps of the last, partial wave among all workers (stream-K). It returns false if there is
// nothing to share. A share of fewer than `least_share` steps would not pay for handing its partial sums
// over.
bool share_last_wave(Schedule& s, std::int64_t tiles, int resident, int least_share);
void choose_rasterization(Schedule& s, const KernelConfig& cfg, const Choices& choices);
// Sets what does not change the estimate: prefetching, the direction along K, the dynamic scheduler and the
// divisors.
void complete_schedule(Plan& plan, const ProblemTraits& traits, const Choices& choices);

// The cluster tiles in the whole problem; with groups of rows, the most that any offsets can make.
std::int64_t count_tiles(const Schedule& schedule);

}  // namespace tilewright::gemm_detail

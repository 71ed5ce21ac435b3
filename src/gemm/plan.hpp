// Chooses a kernel and how to launch it: lists what is legal, and takes what the cost model likes best.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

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
};

struct OperandPlan {
  Route route = Route::direct;
  bool mn_major = false;
  bool widened = false;  // the route starts from a copy in bf16, scales applied, in the workspace
  std::int64_t row_bytes = 0, bytes = 0;            // of the copy, repacked or widened
  std::int64_t packed_scale_bytes = 0;              // of a packed copy of its scales
  std::size_t offset = 0, packed_scale_offset = 0;  // in the workspace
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
  int slices = -1;  // at most
  int band = -1, band_of_columns = -1;
  int prefetch = -1, lead = -1;
  int reverse = -1, deal = -1;
};

struct Plan {
  const Kernel* kernel = nullptr;
  bool transpose = false;
  Schedule schedule{};  // without the offsets
  OperandPlan a{}, b{};
  int prefetch_steps = 0, lead_steps = 0;
  Occupancy occupancy{};
  std::size_t partials_offset = 0, flags_offset = 0, workspace_bytes = 0;
  double microseconds = 0;
};

// The workspace's parts start at multiples of this from an address rounded up to it.
inline constexpr std::size_t workspace_alignment = 256;

// The kernel's best plan within `choices`; or why it has none, which is empty otherwise.
struct Verdict {
  Plan plan;
  std::string obstacle;
};
// If all its plans take longer than `ceiling`, the verdict holds any of them, with some time above that.
Verdict judge(const Kernel& kernel, const Traits& traits, const Device& device, const Choices& choices = {},
              double ceiling = no_ceiling);

// Why the plan does not choose a kernel that can run; empty if it may.
std::string reservation_about(const Kernel& kernel, const Traits& traits, const Device& device);

// `forced` is null, or as in tilewright_options.kernel. Each thread remembers the plans that it chose.
Plan make_plan(std::span<const Kernel> kernels, const Traits& traits, const Device& device,
               const char* forced);

// plan_text.cpp
Choices parse_choices(std::string_view text);
std::string full_name(const Plan& plan);
std::string explain(std::span<const Kernel> kernels, const Plan& plan, const Traits& traits,
                    const Device& device);

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// From row to row of a slice's sums in the workspace: whole sectors.
inline std::int64_t slice_pitch(const Schedule& schedule) { return divide_up(schedule.n, 8) * 8; }

// The cluster tiles in the whole problem; with groups of rows, the most that any offsets can make.
std::int64_t count_tiles(const Schedule& schedule);

}  // namespace tilewright::gemm_detail

#include "tools/selftest/problems.hpp"

#include <algorithm>

#include "reference/device.hpp"

namespace tilewright::selftest {
namespace {

using reference::Spec;

struct Format {
  const char* name;
  int32_t a, b;
  int32_t scaling = TILEWRIGHT_UNSCALED;
  int32_t precision = TILEWRIGHT_PRECISION_DEFAULT;
  int32_t scale_type = 0;  // 0: the usual one
};

bool has_vectors(const Format& format) { return reference::vector_span(format.scaling) > 0; }

constexpr Format formats[] = {
    {"bf16", TILEWRIGHT_BF16, TILEWRIGHT_BF16},
    {"f16", TILEWRIGHT_F16, TILEWRIGHT_F16},
    {"f32", TILEWRIGHT_F32, TILEWRIGHT_F32},
    {"tf32", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_UNSCALED, TILEWRIGHT_PRECISION_TF32},
    {"tf32x3", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_UNSCALED, TILEWRIGHT_PRECISION_TF32X3},
    {"int8", TILEWRIGHT_INT8, TILEWRIGHT_INT8},
    {"e4m3, block128", TILEWRIGHT_E4M3, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_BLOCK128},
    {"e4m3, block1x128", TILEWRIGHT_E4M3, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_BLOCK1X128},
    {"e4m3, fast", TILEWRIGHT_E4M3, TILEWRIGHT_E4M3, TILEWRIGHT_UNSCALED, TILEWRIGHT_PRECISION_FAST},
    {"e4m3 x e5m2, row scales", TILEWRIGHT_E4M3, TILEWRIGHT_E5M2, TILEWRIGHT_SCALE_ROW},
    {"e5m2 x e4m3, tensor scales", TILEWRIGHT_E5M2, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_TENSOR},
    {"e5m2", TILEWRIGHT_E5M2, TILEWRIGHT_E5M2},
    {"NVFP4", TILEWRIGHT_E2M1, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_NVFP4},
    {"MXFP4", TILEWRIGHT_E2M1, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX},
    {"NVFP4, ue5m3 scales", TILEWRIGHT_E2M1, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_NVFP4,
     TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_UE5M3},
    {"MX e4m3", TILEWRIGHT_E4M3, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX},
    {"MX e5m2", TILEWRIGHT_E5M2, TILEWRIGHT_E5M2, TILEWRIGHT_SCALE_MX},
    {"MX e4m3 x e5m2", TILEWRIGHT_E4M3, TILEWRIGHT_E5M2, TILEWRIGHT_SCALE_MX},
    {"MX e5m2 x e4m3", TILEWRIGHT_E5M2, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX},
    {"MX e4m3 x e2m1", TILEWRIGHT_E4M3, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX},
    {"MX e5m2 x e2m1", TILEWRIGHT_E5M2, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX},
    {"MX e2m3 x e3m2", TILEWRIGHT_E2M3, TILEWRIGHT_E3M2, TILEWRIGHT_SCALE_MX},
    {"bf16 x MXFP4", TILEWRIGHT_BF16, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX},
    {"bf16 x NVFP4", TILEWRIGHT_BF16, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_NVFP4},
};

// Changes a plain, ragged GEMM. `sms` is the target's.
struct Variation {
  const char* name;
  const char* choices;
  void (*apply)(Problem& problem, int sms);
};

void leave_plain(Problem& /*problem*/, int /*sms*/) {}

void resize(Problem& problem, int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
  problem.spec.m = m;
  problem.spec.n = n;
  problem.spec.k = k;
  problem.spec.batch = batch;
}

// Long enough to wrap any ring of stages, and to be worth splitting.
void lengthen(Problem& problem, int /*sms*/) { resize(problem, 40, 72, 10 * problem.spec.k); }

void group(Problem& problem, int32_t grouping, std::vector<int32_t> offsets) {
  problem.spec.grouping = grouping;
  problem.spec.batch = std::ssize(offsets);
  problem.spec.offsets = std::move(offsets);
}

// These choose among a kernel's main loops, so every format takes them all.
constexpr Variation orientations[] = {
    {"K-major", "transpose=0", leave_plain},
    {"exact sums", "transpose=0", [](Problem& p, int) { p.exact = true; }},
    {"A M-major", "transpose=0", [](Problem& p, int) { p.spec.a.column_major = true; }},
    {"B N-major", "transpose=0", [](Problem& p, int) { p.spec.b.column_major = false; }},
    {"A M-major, B N-major", "transpose=0",
     [](Problem& p, int) {
       p.spec.a.column_major = true;
       p.spec.b.column_major = false;
     }},
};

constexpr Variation features[] = {
    {"several tiles for each SM", "streamk=0",
     [](Problem& p, int sms) { resize(p, 20, 24, 288, 5 * sms + 1); }},
    {"stream-K", "streamk=1", lengthen},
    {"K split in a cluster", "split=3", lengthen},
    {"clusters along M", "cluster=2x1", leave_plain},
    {"clusters along N", "cluster=1x2", leave_plain},
    {"one row", "", [](Problem& p, int) { p.spec.m = 1; }},
    {"K = 0", "",
     [](Problem& p, int) {
       p.spec.k = 0;
       p.spec.beta = 2;
     }},
    {"unaligned rows, no workspace", "",
     [](Problem& p, int) {
       p.has_workspace = false;
       p.spec.a.padding = p.spec.b.padding = p.spec.d.padding = 2;
     }},
    {"whole steps, no workspace", "",
     [](Problem& p, int) {
       p.has_workspace = false;
       p.spec.k = 512;
     }},
    {"groups of rows", "",
     [](Problem& p, int) {
       group(p, TILEWRIGHT_GROUP_ROWS, {37, 37, 150});
     }},
    {"groups along K", "",
     [](Problem& p, int) {
       p.spec.a.column_major = true;
       p.spec.b.column_major = false;
       group(p, TILEWRIGHT_GROUP_DEPTH, {37, 37, static_cast<int32_t>(p.spec.k)});
     }},
    {"C, bias and GELU", "",
     [](Problem& p, int) {
       p.spec.alpha = 0.125F;
       p.spec.beta = 0.5F;
       p.spec.has_bias = true;
       p.spec.activation = TILEWRIGHT_GELU_TANH;
     }},
    {"SwiGLU", "",
     [](Problem& p, int) {
       p.spec.n = 384;
       p.spec.activation = TILEWRIGHT_SWIGLU;
       p.spec.d.type = TILEWRIGHT_F32;
     }},
    {"f32 output by columns", "transpose=0",
     [](Problem& p, int) {
       p.spec.d.type = TILEWRIGHT_F32;
       p.spec.d.column_major = true;
     }},
    {"block128 output", "",
     [](Problem& p, int) {
       p.spec.d.type = TILEWRIGHT_E4M3;
       p.spec.output_scaling = TILEWRIGHT_SCALE_BLOCK128;
     }},
};

// Races need a busy GPU to show, and would take the simulator minutes.
constexpr Variation under_load{"a busy GPU", "",
                               [](Problem& p, int) { resize(p, 4104, 4104, 3 * p.spec.k); }};

Problem make_problem(const std::string& kernel, const Target& target, const Format& format,
                     const Variation& variation) {
  Problem problem{.name = std::string(format.name) + ", " + variation.name,
                  .spec = {},
                  .kernel = kernel + (*variation.choices == '\0' ? "" : "@") + variation.choices};
  Spec& spec = problem.spec;
  spec.set_types(format.a, TILEWRIGHT_BF16);
  spec.b.type = format.b;
  spec.set_scaling(format.scaling);
  if (format.scale_type != 0) spec.scale_a.type = spec.scale_b.type = format.scale_type;
  spec.scale_b.column_major = true;
  spec.has_tensor_scales = format.scaling == TILEWRIGHT_SCALE_NVFP4;
  spec.precision = format.precision;
  spec.b.column_major = true;
  spec.a.alignment = spec.b.alignment = spec.c.alignment = spec.d.alignment = 32;
  spec.guard_bytes = 1024;
  // A little over one tile each way on the simulator; a GPU can afford several.
  const int64_t scale = target.simulated() ? 1 : 2;
  resize(problem, 152 * scale, 136 * scale,
         304 * scale * 8 / std::max<int64_t>(reference::bits_of(format.a), 8));
  variation.apply(problem, target.sm_count);
  problem.name +=
      ", M=" + std::to_string(spec.m) + " N=" + std::to_string(spec.n) + " K=" + std::to_string(spec.k);
  return problem;
}

// Without workspace a query has no answer, so the child may still meet a refusal.
Status ask(const Problem& problem, const Target& target) {
  std::size_t bytes = 0;
  return gemm_workspace_size(reference::outline_of(problem.spec), problem.options(target), bytes);
}

}  // namespace

GemmOptions Problem::options(const Target& target) const {
  GemmOptions options;
  options.device = target.device.c_str();
  options.kernel = kernel.c_str();
  return options;
}

std::vector<Problem> problems_for(const std::string& kernel, const Target& target) {
  std::vector<Problem> problems;
  const auto offer = [&](const Format& format, const Variation& variation) {
    Problem problem = make_problem(kernel, target, format, variation);
    if (!ask(problem, target)) return false;
    problems.push_back(std::move(problem));
    return true;
  };
  std::vector<Format> served;
  for (const Format& format : formats) {
    // A kernel that also takes others would get MX and NVFP4 only as bf16, from the workspace.
    if (!served.empty() && !has_vectors(served.front()) && has_vectors(format)) break;
    if (!offer(format, orientations[0])) continue;
    served.push_back(format);
    for (const Variation& variation : std::span(orientations).subspan(1)) offer(format, variation);
    if (!target.simulated()) offer(format, under_load);
  }
  // A GPU takes each feature in every format. The simulator takes it in one, and the formats in turn.
  for (const Variation& variation : features) {
    for (const Format& format : served) {
      if (offer(format, variation) && target.simulated()) break;
    }
    if (!served.empty()) std::rotate(served.begin(), served.begin() + 1, served.end());
  }
  return problems;
}

std::string why_unsupported(const std::string& kernel, const Target& target) {
  std::string reason;
  for (const Format& format : formats) {
    const Status status = ask(make_problem(kernel, target, format, orientations[0]), target);
    if (status) return {};
    if (status.code() != TILEWRIGHT_UNSUPPORTED) throw reference::Refusal(status.message());
    // A refusal for the format's sake gives way to any other.
    const std::size_t cause = status.message().find(": ");
    if (reason.empty() || reason.starts_with("it is for "))
      reason = status.message().substr(cause == std::string::npos ? 0 : cause + 2);
  }
  return reason;
}

}  // namespace tilewright::selftest

// The functions of <tilewright/gemm.h> that multiply and plan.
#include "gemm/boundary.hpp"
#include "gemm/plan_cache.hpp"
#include "gemm/run.hpp"
#include "gemm/tuning.hpp"
#include "gemm/validate.hpp"

namespace tilewright::gemm_detail {
namespace {

// A checked request, with its device current.
struct Call {
  OperationTraits operation;
  tilewright_gemm_problem request;
  tilewright_options options;
  CurrentDevice device;

  Call(const tilewright_gemm_problem* problem, const tilewright_options* given, OperationTraits needs = {})
      : operation(needs),
        request(described(problem)),
        options(options_or_defaults(given)),
        device(options.device) {}

  tilewright_gemm_problem described(const tilewright_gemm_problem* given) const {
    tilewright_gemm_problem problem = checked("problem", given);
    if (operation.pairs_columns) {
      if (problem.activation != TILEWRIGHT_IDENTITY)
        invalid("activation = {} must be none: an operation that pairs columns takes its place",
                problem.activation);
      problem.activation = TILEWRIGHT_SWIGLU;  // whose shapes it has
    }
    if (!operation.stores_d)
      problem.d = {nullptr, problem.n, 1,
                   std::min(problem.m, largest_extent) * std::min(problem.n, largest_extent), TILEWRIGHT_F32};
    check_description(problem);
    return problem;
  }

  bool writes_nothing() const { return request.m == 0 || request.n == 0 || request.batch == 0; }
};

void multiply(const Call& call, std::span<const Kernel> kernels, const void* operation) {
  if (call.writes_nothing()) return;
  check_memory(call.request, call.operation.stores_d, call.options, *call.device);
  const Problem problem = lower(call.request);
  const bool has_workspace = call.options.workspace != nullptr;
  const ProblemTraits traits = traits_of(problem, has_workspace, call.operation);
  const Plan plan =
      make_plan(kernels, traits, *call.device, call.options.kernel, call.options.workspace_bytes);
  if (call.options.workspace_bytes < plan.workspace_bytes) {
    invalid("workspace_bytes = {}, but this problem needs {}; a null workspace also works, more slowly",
            call.options.workspace_bytes, plan.workspace_bytes);
  }
  run(plan, problem, call.options, operation);
}

std::size_t workspace_size(const Call& call, std::span<const Kernel> kernels) {
  if (call.writes_nothing()) return 0;
  const ProblemTraits traits = traits_of(lower(call.request), true, call.operation);
  return make_plan(kernels, traits, *call.device, call.options.kernel).workspace_bytes;
}

}  // namespace

tilewright_status call_own_kernels(std::uint64_t stamp, std::span<const Kernel> kernels,
                                   const void* operation, OperationTraits needs,
                                   const tilewright_gemm_problem* problem, const tilewright_options* options,
                                   std::size_t* workspace_bytes) {
  static_assert(release == TILEWRIGHT_RELEASE, "own_kernels.hpp must state the project's version");
  return guarded([&] {
    if (stamp != headers_stamp)
      unsupported("the epilogue was compiled with the headers of another release than this library");
    const Call call(problem, options, needs);
    if (routing::destination == routing::Destination::simulator &&
        !std::ranges::all_of(kernels, &Kernel::is_routed)) {
      unsupported(
          "device = \"{}\": a program's own kernels run on the device cuda. To simulate that, start the "
          "program with `tilewright run`",
          call.options.device);
    }
    if (call.request.d.type == TILEWRIGHT_INT32)
      unsupported("d.type = int32 never passes through f32, so it cannot take an epilogue operation");
    if (workspace_bytes != nullptr) {
      *workspace_bytes = workspace_size(call, kernels);
      return;
    }
    multiply(call, kernels, operation);
  });
}

}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_gemm(const tilewright_gemm_problem* problem, const tilewright_options* options) {
  return guarded([&] { multiply(Call(problem, options), catalogue(), nullptr); });
}

tilewright_status tilewright_gemm_workspace_size(const tilewright_gemm_problem* problem,
                                                 const tilewright_options* options, size_t* bytes) {
  return guarded([&] {
    if (bytes == nullptr) invalid("bytes is a null pointer");
    *bytes = workspace_size(Call(problem, options), catalogue());
  });
}

tilewright_status tilewright_gemm_query(const tilewright_gemm_problem* problem,
                                        const tilewright_options* options, tilewright_gemm_plan* plan) {
  return guarded([&] {
    thread_local std::string explanation;
    checked("plan", plan);
    const Call call(problem, options);
    Plan chosen;
    std::string name = "none";
    explanation = "D has no elements, so nothing is launched.\n";
    if (!call.writes_nothing()) {
      const ProblemTraits traits = traits_of(lower(call.request), true, {});
      chosen = make_plan(catalogue(), traits, *call.device, call.options.kernel);
      name = full_name(chosen);
      explanation = explain(catalogue(), chosen, traits, *call.device, objection_to_tuning(*call.device));
    }
    plan->kernel[name.copy(plan->kernel, sizeof plan->kernel - 1)] = 0;
    plan->workspace_bytes = chosen.workspace_bytes;
    plan->estimated_microseconds = chosen.microseconds;
    plan->explanation = explanation.c_str();
  });
}

const char* tilewright_gemm_kernel_name(int32_t index) {
  return index >= 0 && static_cast<size_t>(index) < catalogue().size() ? catalogue()[index].name.data()
                                                                       : nullptr;
}

const char* tilewright_last_error(void) { return last_error.c_str(); }

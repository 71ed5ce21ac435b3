// How a kernel's name reaches the library. `auto` is the GEMM as planned, `linear` or `linear@FIELDS` is a
// linear layer whose plain weight is B, and any other name is a kernel of the GEMM's catalogue.
#pragma once

#include <string>
#include <tilewright/linear.hpp>

namespace tilewright::bench {

inline constexpr const char* planned = "auto";

// It points into its arguments.
class LibraryCall {
 public:
  LibraryCall(const std::string& device, const std::string& name)
      : is_linear_(name == "linear" || name.starts_with("linear@")) {
    options_.device = device.c_str();
    if (name != planned && name != "linear")
      options_.kernel = name.c_str() + (is_linear_ ? name.find('@') + 1 : 0);
  }

  // Returns why the library refuses the problem, or nothing.
  std::string query(const GemmProblem& problem, GemmPlan& plan) const {
    if (!is_linear_) return query_gemm(problem, options_, plan).message();
    if (problem.batch != 1 || problem.grouping != TILEWRIGHT_UNGROUPED || problem.beta != 0 ||
        problem.bias.type != 0 || problem.activation != TILEWRIGHT_IDENTITY ||
        problem.precision != TILEWRIGHT_PRECISION_DEFAULT || problem.scaling != TILEWRIGHT_UNSCALED)
      return "linear is timed only on one plain product";
    return query_linear(layer_of(problem), options_, plan).message();
  }

  Status run(const GemmProblem& problem, void* stream, void* workspace, std::size_t bytes) const {
    GemmOptions options = options_;
    options.stream = stream, options.workspace = workspace, options.workspace_bytes = bytes;
    return is_linear_ ? run_linear(layer_of(problem), options) : run_gemm(problem, options);
  }

 private:
  static LinearProblem layer_of(const GemmProblem& problem) {
    LinearProblem layer;
    layer.m = problem.m, layer.n = problem.n, layer.k = problem.k;
    layer.x = problem.a, layer.y = problem.d;
    layer.plain = {problem.b.data, problem.b.column_stride, problem.b.row_stride, 0, problem.b.type};
    layer.batch_invariant = problem.batch_invariant;
    return layer;
  }

  bool is_linear_;
  GemmOptions options_;
};

}  // namespace tilewright::bench

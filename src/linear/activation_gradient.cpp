// The functions of <tilewright/linear.h> for the backward pass of an activation.
#include "gemm/boundary.hpp"
#include "linear/fused_gemms.hpp"
#include "linear/request.hpp"
#include "linear/weight_memory.hpp"

namespace tilewright::gemm_detail {
namespace {

// A checked request, with its device current.
class GradientCall {
 public:
  GradientCall(const tilewright_activation_gradient_problem* problem, const tilewright_options* options)
      : p_(checked("problem", problem)), options_(options_or_defaults(options)), device_(options_.device) {
    check_extent("m", p_.m);
    check_extent("n", p_.n);
    check_layer_activation(p_.activation, p_.n);
    if (p_.reserved != 0) invalid("reserved = {}; it must be 0", p_.reserved);
    const std::int32_t type = p_.preactivation.type;
    check_float_type("preactivation", p_.preactivation);
    check_float_type("gradient", p_.gradient, type, "preactivation");
    if (p_.output.data != nullptr) check_float_type("output", p_.output, type, "preactivation");
    check_tensor_scale("factors", p_.factors);
    check_tensor_scale("dots", p_.dots);
    if (p_.gemm == nullptr) {
      check_float_type("incoming", p_.incoming, type, "preactivation");
      return;
    }
    tilewright_gemm_problem& gemm = gemm_.emplace(checked("gemm", p_.gemm));
    check_float_type("gemm->a", gemm.a, type, "preactivation");
    if (gemm.m != p_.m || gemm.n != columns())
      invalid("gemm gives ({},{}), but the activation's output is ({},{})", gemm.m, gemm.n, p_.m, columns());
    if (gemm.activation != TILEWRIGHT_IDENTITY || gemm.beta != 0 || gemm.bias.data != nullptr ||
        gemm.scaling != TILEWRIGHT_UNSCALED ||
        (gemm.grouping == TILEWRIGHT_GROUP_ROWS ? gemm.batch < 1
                                                : gemm.grouping != TILEWRIGHT_UNGROUPED || gemm.batch != 1))
      unsupported("gemm must be one plain product, or have groups of rows");
    const auto in_vectors = [&](const tilewright_matrix& matrix) {
      return matrix.data == nullptr || holds_vectors(matrix, static_cast<int>(columns()), 2, 8);
    };
    is_fused_ = has_fused_gemms(*device_, type, p_.activation) && columns() % 8 == 0 &&
                in_vectors(p_.preactivation) && in_vectors(p_.gradient) && in_vectors(p_.output);
  }

  std::size_t workspace_bytes() {
    Arena counter(nullptr);
    lay_out(counter);
    return workspace_size(counter);
  }

  void run() {
    if (p_.m * p_.n == 0) return;
    check_memory();
    Arena workspace = workspace_of(options_, workspace_bytes());
    const tilewright_options options = lay_out(workspace);
    if (gemm_) multiply(options, nullptr);
    if (is_fused_) return;
    ExpertGroups groups{};
    if (is_grouped()) groups.offsets = gemm_->offsets, groups.experts = static_cast<int>(gemm_->batch);
    launch_activation_gradient({job(), gemm_ ? gemm_->d : p_.incoming, groups, static_cast<int>(p_.m)},
                               options_.stream);
  }

 private:
  std::int64_t columns() const { return is_gated(p_.activation) ? p_.n / 2 : p_.n; }
  bool is_grouped() const { return gemm_ && gemm_->grouping == TILEWRIGHT_GROUP_ROWS; }

  ActivationGradient job() const {
    ActivationGradient job{p_.preactivation, p_.factors, p_.gradient,
                           p_.output,        p_.dots,    static_cast<int>(columns()),
                           p_.activation};
    job.preactivation.batch_stride = job.dots.batch_stride = 0;  // an epilogue would add it for each group
    return job;
  }

  // Returns the GEMM's options.
  tilewright_options lay_out(Arena& workspace) {
    tilewright_options options = options_;
    if (!gemm_) return options;
    if (!is_fused_) gemm_->d = workspace.take_matrix(p_.m, columns(), p_.preactivation.type);
    multiply(options_, &options.workspace_bytes);
    options.workspace = workspace.take(static_cast<std::int64_t>(options.workspace_bytes));
    return options;
  }

  void multiply(const tilewright_options& options, std::size_t* workspace_bytes) const {
    if constexpr (TILEWRIGHT_WITH_LINEAR_KERNELS != 0) {
      if (is_fused_) return rethrow(run_gradient_gemm(*gemm_, job(), options, workspace_bytes));
    }
    rethrow(gemm_or_its_size(*gemm_, options, workspace_bytes));
  }

  void check_memory() const {
    Operands operands(options_);
    operands.reads({"preactivation", p_.preactivation, p_.m, p_.n, 1});
    operands.writes({"gradient", p_.gradient, p_.m, p_.n, 1});
    if (p_.factors.data != nullptr) operands.reads({"factors", p_.factors, p_.m, 1, 1});
    if (p_.output.data != nullptr) operands.writes({"output", p_.output, p_.m, columns(), 1});
    if (p_.dots.data != nullptr) operands.writes({"dots", p_.dots, p_.m, (columns() + 127) / 128, 1});
    if (gemm_) {
      check_extent("gemm->k", gemm_->k);
      operands.reads({"gemm->a", gemm_->a, p_.m, gemm_->k, 1});
      operands.reads({"gemm->b", gemm_->b, gemm_->k, columns(), gemm_->batch});
      if (is_grouped()) operands.reads(integers_at("gemm->offsets", gemm_->offsets, gemm_->batch));
    } else {
      operands.reads({"incoming", p_.incoming, p_.m, columns(), 1});
    }
    operands.check(*device_);
  }

  tilewright_activation_gradient_problem p_;
  tilewright_options options_;
  CurrentDevice device_;
  std::optional<tilewright_gemm_problem> gemm_;
  bool is_fused_ = false;
};

}  // namespace
}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_activation_gradient(const tilewright_activation_gradient_problem* problem,
                                                 const tilewright_options* options) {
  return guarded([&] { GradientCall(problem, options).run(); });
}

tilewright_status tilewright_activation_gradient_workspace_size(
    const tilewright_activation_gradient_problem* problem, const tilewright_options* options, size_t* bytes) {
  return guarded([&] {
    if (bytes == nullptr) invalid("bytes is a null pointer");
    *bytes = GradientCall(problem, options).workspace_bytes();
  });
}

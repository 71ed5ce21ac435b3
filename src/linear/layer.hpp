// The plan and the launches of one linear layer, or of one layer of all experts.
#pragma once

#include "linear/gemm_route.hpp"
#include "linear/plan.hpp"

namespace tilewright::gemm_detail {

class Layer {
 public:
  // The request has at least one element of y. All three must outlive this, and the request's pointers may
  // yet change.
  Layer(const LinearRequest& request, const tilewright_options& options, const Device& device);

  const LinearPlan& plan() const { return plan_; }
  bool copies_x() const { return copies_x_; }
  std::string explanation() const;

  // Both take the same from `workspace`.
  void count(Arena& workspace) const;
  void run(Arena& workspace) const;

 private:
  PackedWeight weight() const;
  tilewright_matrix place_x(Arena& workspace) const;
  GemmRoute gemm_route(const tilewright_matrix& x, Arena& workspace) const;
  LinearArguments arguments(const tilewright_matrix& x) const;

  const LinearRequest& r_;
  const tilewright_options& options_;
  const Device& device_;
  LinearPlan plan_;
  bool copies_x_ = false, gemm_gathers_ = false;
};

}  // namespace tilewright::gemm_detail

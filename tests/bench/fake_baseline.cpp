// A stand-in for another build of the GEMM library. It needs workspace, and refuses a k of 1.
#include <cstdio>

#include "bench/fake_cuda.hpp"
#include "reference/plain_product.hpp"

const char* tilewright_last_error() { return "too shallow"; }

tilewright_status tilewright_gemm_query(const tilewright_gemm_problem* problem,
                                        const tilewright_options* /*options*/, tilewright_gemm_plan* plan) {
  std::snprintf(plan->kernel, sizeof plan->kernel, "earlier");
  plan->workspace_bytes = 100;
  plan->explanation = "";
  return problem->k == 1 ? TILEWRIGHT_UNSUPPORTED : TILEWRIGHT_OK;
}

tilewright_status tilewright_gemm(const tilewright_gemm_problem* problem, const tilewright_options* options) {
  if (options->workspace_bytes < 100) return TILEWRIGHT_LAUNCH_FAILED;
  tilewright::test::enqueue_fake_work(0.22, [p = *problem] { tilewright::test::plain_product(p); });
  return TILEWRIGHT_OK;
}

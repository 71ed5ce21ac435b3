// Linear layers that between them reach every wait, fence and barrier of their kernels.
#pragma once

#include "linear/experts_trial.hpp"
#include "linear/trial.hpp"

namespace tilewright::test {

inline std::vector<LinearTrial> linear_trials() {
  const auto on = [](const char* generation, const char* kernel, LinearTrial trial) {
    trial.device = std::string("sim:") + generation + ",sms=2";
    trial.kernel = kernel;
    return trial;
  };
  const LinearTrial fused{
      .m = 5, .n = 96, .k = 2200, .norm_type = TILEWRIGHT_BF16, .bias = true, .residual = true};
  LinearTrial plain = fused, stages_of_x = fused, many = fused, copied = fused;
  plain.format = TILEWRIGHT_WEIGHT_AS_STORED;
  stages_of_x.m = 32, stages_of_x.format = TILEWRIGHT_WEIGHT_FP8;
  many.m = 70, many.n = 200, many.norm_type = 0, many.format = TILEWRIGHT_WEIGHT_NVFP4;
  LinearTrial norm_in_stages = plain, many_plain = many;
  norm_in_stages.m = 12, norm_in_stages.format = TILEWRIGHT_WEIGHT_BF16;
  many_plain.m = 40, many_plain.format = TILEWRIGHT_WEIGHT_AS_STORED;
  copied.act_order = true, copied.activation = TILEWRIGHT_SILU;
  return {on("sm90", "bulk,rows=16,k_warps=2,split_k=1", fused),
          on("sm90", "bulk,rows=96,k_warps=2,split_k=2", fused),
          on("sm90", "bulk,rows=16,k_warps=3,split_k=1", plain),
          on("sm90", "cp_async,rows=32,k_warps=2", plain),
          on("sm90", "bulk,rows=32,k_warps=2,split_k=1", stages_of_x),
          on("sm89", "cp_async,rows=32,k_warps=2", stages_of_x),
          on("sm90", "wgmma,tokens=64,rows=128,split_k=1", many),
          on("sm90", "wgmma,tokens=128,rows=128,split_k=1", many),
          on("sm90", "wgmma,tokens=128,split_k=2", {.m = 70, .n = 100, .k = 600, .residual = true}),
          on("sm90", "bulk,rows=32,k_warps=1,depth=128,split_k=1", norm_in_stages),
          on("sm90", "wgmma,tokens=32,rows=64,depth=128,split_k=1", many_plain),
          on("sm90", "mma_sync", {.m = 2, .adds_x = true}),
          on("sm90", "wgmma,tokens=32", {.m = 20, .adds_x = true}),
          on("sm90", "", copied),
          on("sm90", "gemm", copied)};
}

inline std::vector<ExpertsTrial> experts_trials() {
  const std::string device = "sim:sm90,sms=2";
  return {{.tokens = 5, .device = device},
          {.tokens = 1, .top = 4, .format = TILEWRIGHT_WEIGHT_INT8, .trains = false, .device = device},
          {.tokens = 1, .top = 3, .trains = false, .device = device},
          {.tokens = 300, .hidden = 520, .inner = 40, .device = device},
          {.tokens = 90, .format = TILEWRIGHT_WEIGHT_MXFP4, .device = device},
          {.tokens = 1100, .experts = 40, .hidden = 8, .inner = 8, .device = device}};
}

}  // namespace tilewright::test

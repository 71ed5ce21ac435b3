// Another build of the GEMM library as the peer, which shows what a change has done to speed.
#pragma once

#include <dlfcn.h>

#include <string>
#include <tilewright/gemm.hpp>

#include "reference/device.hpp"

namespace tilewright::bench {

class Baseline {
 public:
  // Throws reference::Refusal. The library is never closed: it has registered kernels with the driver.
  explicit Baseline(const std::string& path)
      // Without a slash, the name would find the build that is already loaded.
      : library_(dlopen((path.starts_with('/') ? path : "./" + path).c_str(),
                        RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND)) {}

  // These two throw if that build refuses the problem.
  GemmPlan plan(const GemmProblem& problem, const GemmOptions& options) const {
    tilewright_gemm_plan raw;
    tilewright_gemm_plan_init(&raw);
    require(query_(&problem, &options, &raw));
    return {raw.kernel, raw.workspace_bytes, raw.estimated_microseconds, raw.explanation};
  }
  void run(const GemmProblem& problem, const GemmOptions& options) const {
    require(gemm_(&problem, &options));
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* const address = library_ != nullptr ? dlsym(library_, name) : nullptr;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    if (address == nullptr) throw reference::Refusal(std::string("cannot load the baseline: ") + dlerror());
    return reinterpret_cast<Function*>(address);
  }

  void require(tilewright_status status) const {
    if (status != TILEWRIGHT_OK) throw std::runtime_error(last_error_());
  }

  void* library_;
  decltype(&tilewright_gemm) gemm_ = find<decltype(tilewright_gemm)>("tilewright_gemm");
  decltype(&tilewright_gemm_query) query_ = find<decltype(tilewright_gemm_query)>("tilewright_gemm_query");
  decltype(&tilewright_last_error) last_error_ =
      find<decltype(tilewright_last_error)>("tilewright_last_error");
};

}  // namespace tilewright::bench

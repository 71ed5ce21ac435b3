/* Preloaded before the library: remembers each call's options, and runs it on the simulator instead. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <tilewright/experts.h>
#include <tilewright/quantize.h>

char last_device[32];
void* last_stream;
void* last_workspace;
int size_queries;
char launches[4096]; /* a line for each call that launches: its function, device and stream */

static void* real(const char* name) {
  return dlsym(dlopen("libtilewright_gemm.so", RTLD_NOLOAD | RTLD_NOW), name);
}

static tilewright_options simulated(const tilewright_options* options) {
  snprintf(last_device, sizeof last_device, "%s", options->device);
  last_stream = options->stream;
  last_workspace = options->workspace;
  tilewright_options changed = *options;
  changed.device = "sim:sm90";
  return changed;
}

static tilewright_options launching(const char* function, const tilewright_options* options) {
  const size_t used = strlen(launches);
  snprintf(launches + used, sizeof launches - used, "%s %s %zu\n", function, options->device,
           (size_t)options->stream);
  return simulated(options);
}

#define LAUNCH(function, Problem)                                                         \
  tilewright_status function(const Problem* problem, const tilewright_options* options) { \
    const tilewright_options changed = launching(#function, options);                     \
    return ((__typeof__(&function))real(#function))(problem, &changed);                   \
  }

#define LAUNCH_AND_QUERY(function, Problem)                                                              \
  LAUNCH(function, Problem)                                                                              \
  tilewright_status function##_workspace_size(const Problem* problem, const tilewright_options* options, \
                                              size_t* bytes) {                                           \
    const tilewright_options changed = simulated(options);                                               \
    ++size_queries;                                                                                      \
    return ((__typeof__(&function##_workspace_size))real(__func__))(problem, &changed, bytes);           \
  }

LAUNCH_AND_QUERY(tilewright_gemm, tilewright_gemm_problem)
LAUNCH_AND_QUERY(tilewright_linear, tilewright_linear_problem)
LAUNCH_AND_QUERY(tilewright_experts, tilewright_experts_problem)
LAUNCH_AND_QUERY(tilewright_activation_gradient, tilewright_activation_gradient_problem)
LAUNCH(tilewright_sum_slots, tilewright_slot_sum_problem)
LAUNCH(tilewright_quantize, tilewright_quantize_problem)

tilewright_status tilewright_weight_dequantize(const tilewright_weight* weight,
                                               const tilewright_matrix* dense,
                                               const tilewright_options* options) {
  const tilewright_options changed = launching(__func__, options);
  return ((__typeof__(&tilewright_weight_dequantize))real(__func__))(weight, dense, &changed);
}

/* The C interface from C: the layout of its structs, which is frozen, and how they may grow. */
#include <stdio.h>
#include <tilewright/experts.h>
#include <tilewright/quantize.h>
#include <tilewright/tuning.h>

_Static_assert(sizeof(tilewright_matrix) == 40 && offsetof(tilewright_matrix, type) == 32, "frozen");
_Static_assert(sizeof(tilewright_scales) == 56, "frozen");
_Static_assert(offsetof(tilewright_gemm_problem, a) == 40 &&
                   offsetof(tilewright_gemm_problem, alpha) == 240 &&
                   offsetof(tilewright_gemm_problem, scale_a) == 264 &&
                   offsetof(tilewright_gemm_problem, batch_invariant) == 444,
               "frozen");
_Static_assert(offsetof(tilewright_options, kernel) == 40, "frozen");
_Static_assert(offsetof(tilewright_gemm_plan, explanation) == 152, "frozen");
_Static_assert(offsetof(tilewright_quantize_problem, side) == 172, "frozen");
_Static_assert(offsetof(tilewright_weight, act_order) == 64 && offsetof(tilewright_weight_source, type) == 40,
               "frozen");
_Static_assert(offsetof(tilewright_linear_problem, eps) == 360, "frozen");
_Static_assert(offsetof(tilewright_experts_problem, index_bits) == 496, "frozen");

static int failures = 0;

static void expect(int holds, int line, const char* text) {
  if (holds) return;
  ++failures;
  printf("line %d: %s is false. The last error: %s\n", line, text, tilewright_last_error());
}
#define EXPECT(condition) expect(condition, __LINE__, #condition)

/* NOLINTBEGIN(modernize-*): this file is C. */
int main(void) {
  uint16_t a[2] = {0x3F80, 0x4000}, b[2] = {0x4040, 0x4080}; /* bf16: 1, 2 and 3, 4 */
  float d = 0;
  /* As a program built against a later header would pass it. */
  struct {
    tilewright_gemm_problem problem;
    int64_t added;
  } later = {.added = 0};
  tilewright_gemm_problem* problem = &later.problem;
  tilewright_gemm_problem_init(problem);
  problem->m = problem->n = 1;
  problem->k = 2;
  problem->a = (tilewright_matrix){a, 2, 1, 0, TILEWRIGHT_BF16};
  problem->b = (tilewright_matrix){b, 1, 2, 0, TILEWRIGHT_BF16};
  problem->d = (tilewright_matrix){&d, 1, 1, 0, TILEWRIGHT_F32};
  tilewright_options options;
  tilewright_options_init(&options);
  options.device = "sim:sm90";
  EXPECT(tilewright_gemm(problem, &options) == TILEWRIGHT_OK && d == 11);

  problem->struct_size = sizeof later;
  problem->alpha = 2;
  EXPECT(tilewright_gemm(problem, &options) == TILEWRIGHT_OK && d == 22);
  later.added = 1;
  problem->alpha = 3;
  EXPECT(tilewright_gemm(problem, &options) == TILEWRIGHT_UNSUPPORTED && d == 22);
  later.added = 0;

  tilewright_gemm_plan plan;
  tilewright_gemm_plan_init(&plan);
  size_t bytes = 1;
  EXPECT(tilewright_gemm_query(problem, &options, &plan) == TILEWRIGHT_OK &&
         strstr(plan.explanation, plan.kernel) != NULL);
  EXPECT(tilewright_gemm_workspace_size(problem, &options, &bytes) == TILEWRIGHT_OK &&
         bytes == plan.workspace_bytes);
  EXPECT(tilewright_gemm_kernel_name(0) != NULL && tilewright_gemm_kernel_name(-1) == NULL &&
         tilewright_gemm_kernel_name(INT32_MAX) == NULL);

  EXPECT(tilewright_gemm(NULL, &options) == TILEWRIGHT_INVALID_ARGUMENT);
  EXPECT(tilewright_gemm_query(problem, &options, NULL) == TILEWRIGHT_INVALID_ARGUMENT);
  EXPECT(tilewright_gemm_workspace_size(problem, &options, NULL) == TILEWRIGHT_INVALID_ARGUMENT);
  EXPECT(strcmp(tilewright_last_error(), "bytes is a null pointer") == 0);
  /* The default device is a GPU: there is none, or these are not its pointers. */
  EXPECT(tilewright_gemm(problem, NULL) != TILEWRIGHT_OK && d == 22);
  return failures != 0;
}
/* NOLINTEND(modernize-*) */

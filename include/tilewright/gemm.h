/* The GEMM library's C interface:  D = activation(alpha * A B + beta * C + bias).
 *
 * Start every struct from its init function, so that a program keeps working when the struct grows.
 * No call allocates device memory, synchronises or tunes, and every call is safe from any thread. */
#ifndef TILEWRIGHT_GEMM_H
#define TILEWRIGHT_GEMM_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TILEWRIGHT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tilewright_status {
  TILEWRIGHT_OK = 0,
  TILEWRIGHT_INVALID_ARGUMENT = 1, /* nothing was launched or written */
  TILEWRIGHT_UNSUPPORTED = 2,      /* a well-formed request that no kernel serves; nothing was launched */
  TILEWRIGHT_NO_DEVICE = 3,        /* no driver, no such GPU, or a build without CUDA */
  TILEWRIGHT_LAUNCH_FAILED = 4     /* an error from CUDA, or a report from the simulator */
} tilewright_status;

/* Fields hold these enumerations as int32_t, whose size no compiler flag changes. */
enum tilewright_type {
  TILEWRIGHT_BF16 = 1,
  TILEWRIGHT_F16 = 2,
  TILEWRIGHT_F32 = 3,
  TILEWRIGHT_E4M3 = 4,
  TILEWRIGHT_E5M2 = 5,
  TILEWRIGHT_INT8 = 6,
  TILEWRIGHT_INT32 = 7,
  TILEWRIGHT_E2M1 = 8,   /* FP4. These three are packed: see tilewright_matrix */
  TILEWRIGHT_E2M3 = 9,   /* FP6 */
  TILEWRIGHT_E3M2 = 10,  /* FP6 */
  TILEWRIGHT_UE8M0 = 11, /* These three are only for the scales of MX and NVFP4 */
  TILEWRIGHT_UE4M3 = 12,
  TILEWRIGHT_UE5M3 = 13
};

enum tilewright_activation {
  TILEWRIGHT_IDENTITY = 0,
  TILEWRIGHT_RELU = 1,
  TILEWRIGHT_GELU = 2,
  TILEWRIGHT_GELU_TANH = 3,
  TILEWRIGHT_SILU = 4,
  TILEWRIGHT_SWIGLU = 5 /* D has n/2 columns: silu(first half) * second half. C and bias have n. */
};

/* An element stands for its value times a scale. Shapes of the scales: */
enum tilewright_scaling {
  TILEWRIGHT_UNSCALED = 0,
  /* In f32: */
  TILEWRIGHT_SCALE_TENSOR = 1,   /* A: (1,1)             B: (1,1)                       */
  TILEWRIGHT_SCALE_ROW = 2,      /* A: (m,1)             B: (1,n)                       */
  TILEWRIGHT_SCALE_BLOCK128 = 3, /* A: (m, ceil(k/128))  B: (ceil(k/128), ceil(n/128))  */
  /* In ue8m0 (usual for MX), ue4m3 (usual for NVFP4) or ue5m3. A bf16 A has none. */
  TILEWRIGHT_SCALE_MX = 4,    /* A: (m, ceil(k/32))   B: (ceil(k/32), n)             */
  TILEWRIGHT_SCALE_NVFP4 = 5, /* A: (m, ceil(k/16))   B: (ceil(k/16), n)             */
  /* In f32, for weight gradients: */
  TILEWRIGHT_SCALE_BLOCK1X128 = 6 /* A: (m, ceil(k/128))  B: (ceil(k/128), n)       */
};

enum tilewright_precision {
  TILEWRIGHT_PRECISION_DEFAULT = 0, /* f32 on FMA units; FP8 sums move into f32 every 128 of k */
  TILEWRIGHT_PRECISION_TF32 = 1,    /* f32 operands rounded to tf32 */
  TILEWRIGHT_PRECISION_TF32X3 = 2,  /* f32 operands split into three tf32 products */
  TILEWRIGHT_PRECISION_FAST = 3     /* FP8 sums may stay in the tensor core's narrow accumulator */
};

/* With groups, `batch` counts them, and offsets[g] is where group g ends and group g + 1 starts.
 * Each offset is clamped between the one before it and the extent that is split. */
enum tilewright_grouping {
  TILEWRIGHT_UNGROUPED = 0,
  /* Groups split m. B, its scales and bias have one matrix per group; A, C, D and their scales are single
   * matrices. Rows of D past the last offset are left untouched. */
  TILEWRIGHT_GROUP_ROWS = 1,
  /* Groups split k. A and B are single matrices; C, D and bias have one per group. Blocks of scales
   * start at multiples of 128 along the whole of k, so neighbouring groups may share one. */
  TILEWRIGHT_GROUP_DEPTH = 2
};

/* Element (i,j) of matrix b is data[b * batch_stride + i * row_stride + j * column_stride].
 * Strides count elements and are not negative. A zero stride broadcasts an input.
 * Elements of 4 or 6 bits lie without gaps, data[0] in the lowest bits of the first byte. */
typedef struct tilewright_matrix {
  void* data;
  int64_t row_stride;
  int64_t column_stride;
  int64_t batch_stride;
  int32_t type; /* tilewright_type */
} tilewright_matrix;

/* A matrix of scales. It states its shape, so that a wrong one is refused and not overrun. */
typedef struct tilewright_scales {
  tilewright_matrix matrix;
  int64_t rows;
  int64_t columns;
} tilewright_scales;

typedef struct tilewright_gemm_problem {
  size_t struct_size;
  int64_t m, n, k;
  int64_t batch;
  tilewright_matrix a;    /* (m,k) */
  tilewright_matrix b;    /* (k,n) */
  tilewright_matrix c;    /* (m,n); never read when beta is 0; may be the same matrix as d */
  tilewright_matrix d;    /* (m,n) */
  tilewright_matrix bias; /* (1,n); absent when data is null */
  float alpha, beta;
  int32_t activation; /* tilewright_activation */
  int32_t precision;  /* tilewright_precision */
  int32_t scaling;    /* tilewright_scaling of a and b */
  /* tilewright_scaling of an FP8 d, which is stored divided by its scale. TENSOR reads the one scale in
   * scale_d. BLOCK128 writes scale_d, shaped to be the next GEMM's scale_a. */
  int32_t output_scaling;
  tilewright_scales scale_a, scale_b, scale_d;
  const int32_t* offsets;  /* `batch` running ends, in the device's memory */
  int32_t grouping;        /* tilewright_grouping */
  int32_t batch_invariant; /* not 0: the order of summation depends only on n, k and the types */
  /* With MX and NVFP4: one more f32 factor for each matrix of a and of b. Each is absent when data is null.
   */
  tilewright_matrix tensor_scale_a, tensor_scale_b;
  /* With MX and NVFP4, not 0: those scales come from tilewright_pack_scales. They state their plain shape,
   * and of their strides only batch_stride counts. */
  int32_t packed_scale_a, packed_scale_b;
} tilewright_gemm_problem;

/* Where and how a call runs. A null pointer to options means the defaults. */
typedef struct tilewright_options {
  size_t struct_size;
  /* Null or "cuda": the current CUDA device; "cuda:1": that one. "sim:sm90", "sim:sm80" ...: the simulator,
   * on host memory, which finishes before the call returns. */
  const char* device;
  void* stream; /* a cudaStream_t */
  /* Scratch memory on the device, with any contents, for one call at a time. Null is allowed, and can be
   * slower. Otherwise it holds at least the size that tilewright_gemm_workspace_size gives. */
  void* workspace;
  size_t workspace_bytes;
  const char* kernel; /* a name from the catalogue; null lets the plan choose */
} tilewright_options;

typedef struct tilewright_gemm_plan {
  size_t struct_size;
  char kernel[128];       /* accepted by tilewright_options.kernel */
  size_t workspace_bytes; /* as from tilewright_gemm_workspace_size */
  double estimated_microseconds;
  /* The launch in words, and every kernel with its estimate or the reason that ruled it out.
   * Valid until this thread's next query. */
  const char* explanation;
} tilewright_gemm_plan;

static inline void tilewright_gemm_problem_init(tilewright_gemm_problem* problem) {
  memset(problem, 0, sizeof *problem);
  problem->struct_size = sizeof *problem;
  problem->batch = 1;
  problem->alpha = 1.0F;
}

static inline void tilewright_options_init(tilewright_options* options) {
  memset(options, 0, sizeof *options);
  options->struct_size = sizeof *options;
}

static inline void tilewright_gemm_plan_init(tilewright_gemm_plan* plan) {
  memset(plan, 0, sizeof *plan);
  plan->struct_size = sizeof *plan;
}

/* Enqueues the GEMM on the stream. The same call always gives the same bits. */
TILEWRIGHT_API tilewright_status tilewright_gemm(const tilewright_gemm_problem* problem,
                                                 const tilewright_options* options);

/* The two queries assume that workspace will be given. They look at the alignment of the problem's pointers,
 * never through them, and take a null pointer for an aligned one. */
TILEWRIGHT_API tilewright_status tilewright_gemm_workspace_size(const tilewright_gemm_problem* problem,
                                                                const tilewright_options* options,
                                                                size_t* bytes);
TILEWRIGHT_API tilewright_status tilewright_gemm_query(const tilewright_gemm_problem* problem,
                                                       const tilewright_options* options,
                                                       tilewright_gemm_plan* plan);

/* The catalogue: the name of kernel `index`, or null past the last one. */
TILEWRIGHT_API const char* tilewright_gemm_kernel_name(int32_t index);

/* Why this thread's last failed call failed. Valid until its next failure. */
TILEWRIGHT_API const char* tilewright_last_error(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif

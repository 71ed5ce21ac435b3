/* What `tilewright tune` needs of the library, and what a program needs to tune its own shapes. No function
 * here times anything. A text is valid until the thread's next call of one of them. */
#ifndef TILEWRIGHT_TUNING_H
#define TILEWRIGHT_TUNING_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <tilewright/gemm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The GEMMs that this program has planned on the options' device, as a suite for `tilewright tune`. */
TILEWRIGHT_API tilewright_status tilewright_tuning_suite(const tilewright_options* options,
                                                         const char** text);

/* The launches that are worth timing, with the cost model's choice first. Each line has the problem's row of
 * a suite, a space, and a name for tilewright_options.kernel. There are none if the problem has no such row.
 */
TILEWRIGHT_API tilewright_status tilewright_tuning_candidates(const tilewright_gemm_problem* problem,
                                                              const tilewright_options* options,
                                                              const char** text);

/* Reads the tuning tables and the records of `tilewright selftest` again. Later calls may then give other
 * last bits, and ask for more workspace. */
TILEWRIGHT_API void tilewright_tuning_reload(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif

/* Compile the header that the macro PATH_BODY names once for each vector path (see vector.h).
 *
 * That header, the body, is written with the vector extensions of GCC and Clang. It may use the
 * types and helpers of lanes.h, and these macros:
 *   LANES        the number of floats in a vector
 *   ON_PATH(f)   the name f with this path's suffix, such as f_avx2
 *   TARGET       the attribute that lets a function use this path's instructions */
#include "vector.h"

#define LANES 4
#define ON_PATH(name) name##_portable
#define TARGET
#include "lanes.h"

#if defined(__x86_64__)
#define LANES 8
#define ON_PATH(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#include "lanes.h"

#define LANES 16
#define ON_PATH(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq,avx2,fma")))
#include "lanes.h"
#endif

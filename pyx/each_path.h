/* Compile the header named by PATH_BODY once for each vector path.
 *
 * The body is written with the vector extensions of GCC and Clang. It sees
 *   LANES        floats in a vector
 *   ON_PATH(f)   the name f with this path's suffix
 *   TARGET       the attribute for every function of this path
 * and the types and helpers of lanes.h.
 */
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

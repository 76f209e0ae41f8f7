/* Powers of two and logarithms to base 2, in every lane. Only mixtures_body.h includes this. */

/* Return 2^x for x from -1/2 to 1/2. The polynomial's relative error is about 1e-7. */
INLINE floats ON_PATH(small_power)(floats x)
{
    floats tail = 0.0555075256f + x * (0.0096715126f + x * 0.0013264727f);
    return 1 + x * (0.693146978f + x * (0.240222421f + x * tail));
}

/* Compute 2^x as mantissa * 2^exponent. Return the mantissa, which is within a factor 1.42 of 1. */
INLINE floats ON_PATH(split_power)(floats x, ints *exponent)
{
    *exponent = __builtin_convertvector(x + SELECT(x < 0, SPLAT(-0.5f), SPLAT(0.5f)), ints);
    return ON_PATH(small_power)(x - __builtin_convertvector(*exponent, floats));
}

/* Return 2^x for x <= 0. If x is -100 or less, return 0. */
INLINE floats ON_PATH(power)(floats x)
{
    typedef uint32_t bits __attribute__((vector_size(4 * LANES)));
    floats rounded = x + 0x1.8p23f; /* the last bits of the sum hold x rounded to an integer */
    floats mantissa = ON_PATH(small_power)(x - (rounded - 0x1.8p23f));
    return (floats)((x > -100) & (ints)((bits)mantissa + ((bits)rounded << 23)));
}

/* Return log2(x) for a positive x, using ln m = 2 atanh((m - 1) / (m + 1)) on its mantissa m. */
INLINE floats ON_PATH(logarithm)(floats x)
{
    ints exponent = ((ints)x - 0x3f3504f3) >> 23; /* leaves a mantissa from sqrt(1/2) to sqrt(2) */
    floats mantissa = (floats)((ints)x - exponent * (1 << 23));
    floats z = (mantissa - 1) / (mantissa + 1), zz = z * z;
    floats atanh = z * (1 + zz * (1 / 3.f + zz * (1 / 5.f + zz * (1 / 7.f))));
    return __builtin_convertvector(exponent, floats) + atanh * 2.88539008f;
}

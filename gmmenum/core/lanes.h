/* The one thing Cython cannot declare: `vec`, a number with one lane per start.
 * Compilers without vector types (MSVC) get a single lane. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef GMMENUM_SINGLE
typedef float real;
typedef uint32_t real_bits;
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#else
typedef double real;
typedef uint64_t real_bits;
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#endif

#if (defined(__GNUC__) || defined(__clang__)) && !defined(GMMENUM_ONE_LANE)
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#else
#define VECTOR_BYTES 16
#ifdef __SSE2__
#define X86(name) _mm_##name
#endif
#endif
typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real_bits vec_bits __attribute__((vector_size(VECTOR_BYTES)));
static inline vec where_less(vec a, vec b, vec yes, vec no) {
    vec_bits mask = (vec_bits)(a < b);
    return (vec)((mask & (vec_bits)yes) | (~mask & (vec_bits)no));
}
#else
typedef real vec;
typedef real_bits vec_bits;
static inline vec where_less(vec a, vec b, vec yes, vec no) { return a < b ? yes : no; }
#endif

#ifndef X86
static inline vec larger(vec a, vec b) { return where_less(b, a, a, b); }
static inline vec square_root(vec a) {
    real lanes[sizeof(vec) / sizeof(real)];
    memcpy(lanes, &a, sizeof a);
    for (size_t i = 0; i < sizeof(vec) / sizeof(real); i++) lanes[i] = sqrt(lanes[i]);
    memcpy(&a, lanes, sizeof a);
    return a;
}
#else
#include <immintrin.h>
#ifdef GMMENUM_SINGLE
static inline vec larger(vec a, vec b) { return X86(max_ps)(a, b); }
static inline vec square_root(vec a) { return X86(sqrt_ps)(a); }
#else
static inline vec larger(vec a, vec b) { return X86(max_pd)(a, b); }
static inline vec square_root(vec a) { return X86(sqrt_pd)(a); }
#endif
#endif

#define LANES ((int)(sizeof(vec) / sizeof(real)))

static inline vec splat(real value) { vec zero = {0}; return value - zero; }
static inline vec_bits to_bits(vec v) { vec_bits b; memcpy(&b, &v, sizeof b); return b; }
static inline vec from_bits(vec_bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }

/* Adding this rounds to an integer, which is left in the low bits. */
#define ROUNDER ((real)((real_bits)3 << (MANTISSA_BITS - 1)))

/* value * 2^n, given n + ROUNDER. */
static inline vec scale_by_power(vec value, vec rounded) {
    return from_bits(to_bits(value) + (to_bits(rounded) << MANTISSA_BITS));
}
static inline vec exponent_of(vec v) {
    return from_bits((to_bits(v) >> MANTISSA_BITS) + to_bits(splat(ROUNDER))) - (ROUNDER + EXPONENT_BIAS);
}
static inline vec mantissa_of(vec v) {
    return from_bits((to_bits(v) & (((real_bits)1 << MANTISSA_BITS) - 1)) | to_bits(splat(1)));
}

/* CPU detection and vector primitives. A vec is four doubles on every CPU, and each operation
   rounds as IEEE 754 says, so all variants give the same bits. Given a NaN, vmin and vmax return b. */
#ifndef HCVOTE_VECTOR_H
#define HCVOTE_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#include <intrin.h>
#define PRIMITIVE static __forceinline
PRIMITIVE int lowest_bit(unsigned long long bits) { unsigned long i; _BitScanForward64(&i, bits); return i; }
PRIMITIVE int count_bits(unsigned bits) { int n = 0; for (; bits; bits &= bits - 1) n++; return n; }
PRIMITIVE void prefetch(const void *p) { (void)p; }
#else
#define PRIMITIVE static inline __attribute__((always_inline))
PRIMITIVE int lowest_bit(unsigned long long bits) { return __builtin_ctzll(bits); }
PRIMITIVE int count_bits(unsigned bits) { return __builtin_popcount(bits); }
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p); }
#endif

PRIMITIVE uint64_t bits_of(double x) { uint64_t bits; memcpy(&bits, &x, sizeof bits); return bits; }

/* AVX2 with FMA, and only if the operating system also saves the wide registers. */
static inline int cpu_has_avx2(void) {
#if defined(_MSC_VER) && defined(_M_X64)
    int r[4];
    __cpuid(r, 1);
    if (((r[2] >> 27) & 3) != 3 || !((r[2] >> 12) & 1) || (_xgetbv(0) & 6) != 6) return 0;
    __cpuidex(r, 7, 0);
    return (r[1] >> 5) & 1;
#elif defined(__x86_64__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return 0;
#endif
}

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256d vec;

PRIMITIVE vec vload(const double *p) { return _mm256_loadu_pd(p); }
PRIMITIVE vec vgather(const double *p, const int64_t *at) { /* faster than the instruction */
    return _mm256_setr_pd(p[at[0]], p[at[1]], p[at[2]], p[at[3]]);
}
PRIMITIVE void vstore(double *p, vec a) { _mm256_storeu_pd(p, a); }
PRIMITIVE vec vsplat(double x) { return _mm256_set1_pd(x); }
PRIMITIVE vec vadd(vec a, vec b) { return _mm256_add_pd(a, b); }
PRIMITIVE vec vsub(vec a, vec b) { return _mm256_sub_pd(a, b); }
PRIMITIVE vec vsub_on_multiplier(vec a, vec b) { return _mm256_fnmadd_pd(b, vsplat(1), a); }
PRIMITIVE vec vmul(vec a, vec b) { return _mm256_mul_pd(a, b); }
PRIMITIVE vec vdiv(vec a, vec b) { return _mm256_div_pd(a, b); }
PRIMITIVE vec vmin(vec a, vec b) { return _mm256_min_pd(a, b); }
PRIMITIVE vec vmax(vec a, vec b) { return _mm256_max_pd(a, b); }
PRIMITIVE vec vabs(vec a) { return _mm256_andnot_pd(vsplat(-0.0), a); }
PRIMITIVE vec vsqrt(vec a) { return _mm256_sqrt_pd(a); }
PRIMITIVE unsigned vless(vec a, vec b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)); }
PRIMITIVE unsigned vequal(vec a, vec b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)); }
PRIMITIVE vec vif_differ(vec a, vec b, vec yes, vec no) {
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_NEQ_OQ));
}
PRIMITIVE vec vtag(vec a, int64_t mask, int64_t tag) {
    a = _mm256_andnot_pd(_mm256_castsi256_pd(_mm256_set1_epi64x(mask)), a);
    return _mm256_or_pd(a, _mm256_castsi256_pd(_mm256_set1_epi64x(tag)));
}
PRIMITIVE double vfirst(vec a) { return _mm256_cvtsd_f64(a); }
PRIMITIVE double vleast(vec a) {
    __m128d half = _mm_min_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_min_sd(half, _mm_unpackhi_pd(half, half)));
}
PRIMITIVE void vtranspose(vec *rows) {
    vec a = _mm256_unpacklo_pd(rows[0], rows[1]), b = _mm256_unpackhi_pd(rows[0], rows[1]);
    vec c = _mm256_unpacklo_pd(rows[2], rows[3]), d = _mm256_unpackhi_pd(rows[2], rows[3]);
    rows[0] = _mm256_permute2f128_pd(a, c, 0x20), rows[2] = _mm256_permute2f128_pd(a, c, 0x31);
    rows[1] = _mm256_permute2f128_pd(b, d, 0x20), rows[3] = _mm256_permute2f128_pd(b, d, 0x31);
}

typedef __m256i ivec; /* eight 32-bit sums, or eight pairs of 16-bit integers */

PRIMITIVE ivec izero(void) { return _mm256_setzero_si256(); }
PRIMITIVE ivec iload(const int16_t *p) { return _mm256_loadu_si256((const ivec *)p); }
PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi32(both)));
}
PRIMITIVE vec ilower(ivec sums) { return _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums)); }
PRIMITIVE vec iupper(ivec sums) { return _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1)); }

#else /* Plain C, which compilers turn into SSE2 or NEON. */

typedef struct { double x[4]; } vec;

#define EACH_LANE for (int i = 0; i < 4; i++)
#define LANEWISE(value) { vec r; EACH_LANE r.x[i] = (value); return r; }
#define LANE_BITS(test) { unsigned bits = 0; EACH_LANE bits |= (unsigned)(test) << i; return bits; }

PRIMITIVE vec vload(const double *p) LANEWISE(p[i])
PRIMITIVE vec vgather(const double *p, const int64_t *at) LANEWISE(p[at[i]])
PRIMITIVE void vstore(double *p, vec a) { EACH_LANE p[i] = a.x[i]; }
PRIMITIVE vec vsplat(double x) LANEWISE(x)
PRIMITIVE vec vadd(vec a, vec b) LANEWISE(a.x[i] + b.x[i])
PRIMITIVE vec vsub(vec a, vec b) LANEWISE(a.x[i] - b.x[i])
PRIMITIVE vec vsub_on_multiplier(vec a, vec b) { return vsub(a, b); }
PRIMITIVE vec vmul(vec a, vec b) LANEWISE(a.x[i] * b.x[i])
PRIMITIVE vec vdiv(vec a, vec b) LANEWISE(a.x[i] / b.x[i])
PRIMITIVE vec vmin(vec a, vec b) LANEWISE(a.x[i] < b.x[i] ? a.x[i] : b.x[i])
PRIMITIVE vec vmax(vec a, vec b) LANEWISE(a.x[i] > b.x[i] ? a.x[i] : b.x[i])
PRIMITIVE vec vabs(vec a) LANEWISE(fabs(a.x[i]))
PRIMITIVE vec vsqrt(vec a) LANEWISE(sqrt(a.x[i]))
PRIMITIVE unsigned vless(vec a, vec b) LANE_BITS(a.x[i] < b.x[i])
PRIMITIVE unsigned vequal(vec a, vec b) LANE_BITS(a.x[i] == b.x[i])
PRIMITIVE vec vif_differ(vec a, vec b, vec yes, vec no)
    LANEWISE(a.x[i] < b.x[i] || a.x[i] > b.x[i] ? yes.x[i] : no.x[i])
PRIMITIVE vec vtag(vec a, int64_t mask, int64_t tag) {
    EACH_LANE { uint64_t bits = (bits_of(a.x[i]) & ~mask) | tag; memcpy(a.x + i, &bits, sizeof bits); }
    return a;
}
PRIMITIVE double vfirst(vec a) { return a.x[0]; }
PRIMITIVE double vleast(vec a) {
    double low = a.x[0] < a.x[2] ? a.x[0] : a.x[2], high = a.x[1] < a.x[3] ? a.x[1] : a.x[3];
    return low < high ? low : high;
}
PRIMITIVE void vtranspose(vec *rows) {
    vec old[4] = {rows[0], rows[1], rows[2], rows[3]};
    for (int j = 0; j < 4; j++) EACH_LANE rows[j].x[i] = old[i].x[j];
}

#if defined(__SSE2__) || defined(_M_X64) /* No compiler finds this product of pairs by itself. */
#include <emmintrin.h>

typedef union { __m128i half[2]; int32_t x[8]; } ivec;

PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    for (int i = 0; i < 2; i++)
        sums.half[i] = _mm_add_epi32(sums.half[i], _mm_madd_epi16(pairs.half[i], _mm_set1_epi32(both)));
    return sums;
}
#else
typedef struct { int32_t x[8]; } ivec;

PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    for (int i = 0; i < 8; i++)
        sums.x[i] += (int16_t)pairs.x[i] * (int16_t)both + (pairs.x[i] >> 16) * (both >> 16);
    return sums;
}
#endif

PRIMITIVE ivec izero(void) { ivec r; memset(&r, 0, sizeof r); return r; }
PRIMITIVE ivec iload(const int16_t *p) { ivec r; memcpy(&r, p, sizeof r); return r; }
PRIMITIVE vec ilower(ivec sums) LANEWISE(sums.x[i])
PRIMITIVE vec iupper(ivec sums) LANEWISE(sums.x[i + 4])

#endif
#endif

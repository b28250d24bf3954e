/* CPU detection and vector primitives. A vec is LANES doubles, and each operation rounds as
   IEEE 754 says, so all variants give the same bits. Given a NaN, vmin and vmax return b. */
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
PRIMITIVE double from_bits(uint64_t bits) { double x; memcpy(&x, &bits, sizeof x); return x; }

/* 1 for AVX2 with FMA, and 2 for AVX-512, if the operating system also saves the wide registers.
   Asking for VBMI2 leaves out the first AVX-512 CPUs, which lower their clock for it. */
static inline int cpu_level(void) {
#if defined(_MSC_VER) && defined(_M_X64)
    const unsigned f_dq_cd_bw_vl = 0xD0030000u, vbmi2_vnni = 0x840u;
    int r[4];
    __cpuid(r, 1);
    if (((r[2] >> 27) & 3) != 3 || !((r[2] >> 12) & 1) || (_xgetbv(0) & 6) != 6) return 0;
    __cpuidex(r, 7, 0);
    if (!((r[1] >> 5) & 1)) return 0;
    return 1 + !(~r[1] & f_dq_cd_bw_vl || ~r[2] & vbmi2_vnni || ~_xgetbv(0) & 0xE0);
#elif defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(feature)
    if (!(HAS("avx2") && HAS("fma"))) return 0;
    return 1 + (HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl") && HAS("avx512vbmi2")
                && HAS("avx512vnni"));
#else
    return 0;
#endif
}

PRIMITIVE int32_t pair_at(const int16_t *p) { int32_t both; memcpy(&both, p, sizeof both); return both; }

#ifdef __AVX2__
#include <immintrin.h>

#ifdef __AVX512F__
#define LANES 8
#define WIDE(name) _mm512_##name
typedef __m512d vec;
typedef __m512i ivec;
#else
#define LANES 4
#define WIDE(name) _mm256_##name
typedef __m256d vec;
typedef __m256i ivec;
#endif

PRIMITIVE vec vload(const double *p) { return WIDE(loadu_pd)(p); }
PRIMITIVE void vstore(double *p, vec a) { WIDE(storeu_pd)(p, a); }
PRIMITIVE vec vsplat(double x) { return WIDE(set1_pd)(x); }
PRIMITIVE vec vadd(vec a, vec b) { return WIDE(add_pd)(a, b); }
PRIMITIVE vec vsub(vec a, vec b) { return WIDE(sub_pd)(a, b); }
PRIMITIVE vec vsub_on_multiplier(vec a, vec b) { return WIDE(fnmadd_pd)(b, vsplat(1), a); }
PRIMITIVE vec vmul(vec a, vec b) { return WIDE(mul_pd)(a, b); }
PRIMITIVE vec vdiv(vec a, vec b) { return WIDE(div_pd)(a, b); }
PRIMITIVE vec vmin(vec a, vec b) { return WIDE(min_pd)(a, b); }
PRIMITIVE vec vmax(vec a, vec b) { return WIDE(max_pd)(a, b); }
PRIMITIVE vec vabs(vec a) { return WIDE(andnot_pd)(vsplat(-0.0), a); }
PRIMITIVE vec vsqrt(vec a) { return WIDE(sqrt_pd)(a); }
PRIMITIVE double vfirst(vec a) { return WIDE(cvtsd_f64)(a); }
PRIMITIVE vec vtag(vec a, int64_t mask, int64_t tag) {
    return WIDE(or_pd)(WIDE(andnot_pd)(vsplat(from_bits(mask)), a), vsplat(from_bits(tag)));
}
PRIMITIVE double least_of_four(__m256d a) {
    __m128d half = _mm_min_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_min_sd(half, _mm_unpackhi_pd(half, half)));
}
PRIMITIVE ivec izero(void) { return WIDE(set1_epi32)(0); }

#ifdef __AVX512F__

PRIMITIVE vec vgather(const double *p, const int64_t *at) { /* faster than the instruction */
    return _mm512_setr_pd(p[at[0]], p[at[1]], p[at[2]], p[at[3]], p[at[4]], p[at[5]], p[at[6]], p[at[7]]);
}
/* From an estimate with 14 good bits, `root` and `inverse` get 39. The true root lies between the
   two corrections, so if they round alike that is its rounding. Else, rarely, ask the divider. */
PRIMITIVE vec vsqrt_on_multiplier(vec a) {
    vec inverse = _mm512_rsqrt14_pd(a), root = vmul(a, inverse);
    vec error = _mm512_fnmadd_pd(root, inverse, vsplat(1));
    vec step = vmul(error, _mm512_fmadd_pd(error, vsplat(0.375), vsplat(0.5)));
    root = _mm512_fmadd_pd(root, step, root), inverse = _mm512_fmadd_pd(inverse, step, inverse);
    vec gap = vmul(_mm512_fnmadd_pd(root, root, a), inverse);
    vec one = _mm512_fmadd_pd(gap, vsplat(0.5 - 1e-11), root);
    vec other = _mm512_fmadd_pd(gap, vsplat(0.5 + 1e-11), root);
    __mmask8 no_underflow = _mm512_cmp_pd_mask(a, vsplat(1e-270), _CMP_GT_OQ);
    __mmask8 sure = _mm512_mask_cmp_pd_mask(no_underflow, one, other, _CMP_EQ_OQ);
    return _kortestc_mask8_u8(sure, sure) ? one : vsqrt(a);
}
PRIMITIVE vec vmax_abs(vec a, vec b) { return _mm512_range_pd(a, b, 0xB); }
PRIMITIVE unsigned vless(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
PRIMITIVE unsigned vequal(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
PRIMITIVE vec vif_differ(vec a, vec b, vec yes, vec no) {
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_NEQ_OQ), no, yes);
}
PRIMITIVE double vleast(vec a) {
    return least_of_four(_mm256_min_pd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1)));
}
PRIMITIVE void vtranspose(vec *rows) {
    vec pairs[8], fours[8];
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm512_unpacklo_pd(rows[2 * i], rows[2 * i + 1]);
        pairs[i + 4] = _mm512_unpackhi_pd(rows[2 * i], rows[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        fours[i] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0x88);
        fours[i + 4] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0xDD);
    }
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm512_shuffle_f64x2(fours[2 * i], fours[2 * i + 1], 0x88);
        rows[i + 4] = _mm512_shuffle_f64x2(fours[2 * i], fours[2 * i + 1], 0xDD);
    }
}
PRIMITIVE ivec iload(const int16_t *p) { return _mm512_loadu_si512(p); }
PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    return _mm512_dpwssd_epi32(sums, pairs, _mm512_set1_epi32(pair_at(pair)));
}
PRIMITIVE vec ilower(ivec sums) { return _mm512_cvtepi32_pd(_mm512_castsi512_si256(sums)); }
PRIMITIVE vec iupper(ivec sums) { return _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(sums, 1)); }

#else

PRIMITIVE vec vgather(const double *p, const int64_t *at) {
    return _mm256_setr_pd(p[at[0]], p[at[1]], p[at[2]], p[at[3]]);
}
PRIMITIVE vec vsqrt_on_multiplier(vec a) { return vsqrt(a); }
PRIMITIVE vec vmax_abs(vec a, vec b) { return vmax(a, vabs(b)); }
PRIMITIVE unsigned vless(vec a, vec b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)); }
PRIMITIVE unsigned vequal(vec a, vec b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)); }
PRIMITIVE vec vif_differ(vec a, vec b, vec yes, vec no) {
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_NEQ_OQ));
}
PRIMITIVE double vleast(vec a) { return least_of_four(a); }
PRIMITIVE void vtranspose(vec *rows) {
    vec a = _mm256_unpacklo_pd(rows[0], rows[1]), b = _mm256_unpackhi_pd(rows[0], rows[1]);
    vec c = _mm256_unpacklo_pd(rows[2], rows[3]), d = _mm256_unpackhi_pd(rows[2], rows[3]);
    rows[0] = _mm256_permute2f128_pd(a, c, 0x20), rows[2] = _mm256_permute2f128_pd(a, c, 0x31);
    rows[1] = _mm256_permute2f128_pd(b, d, 0x20), rows[3] = _mm256_permute2f128_pd(b, d, 0x31);
}
PRIMITIVE ivec iload(const int16_t *p) { return _mm256_loadu_si256((const ivec *)p); }
PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi32(pair_at(pair))));
}
PRIMITIVE vec ilower(ivec sums) { return _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums)); }
PRIMITIVE vec iupper(ivec sums) { return _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1)); }

#endif
#else /* Plain C, which compilers turn into SSE2 or NEON. */

#define LANES 4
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
PRIMITIVE vec vmax_abs(vec a, vec b) { return vmax(a, vabs(b)); }
PRIMITIVE vec vsqrt(vec a) LANEWISE(sqrt(a.x[i]))
PRIMITIVE vec vsqrt_on_multiplier(vec a) { return vsqrt(a); }
PRIMITIVE unsigned vless(vec a, vec b) LANE_BITS(a.x[i] < b.x[i])
PRIMITIVE unsigned vequal(vec a, vec b) LANE_BITS(a.x[i] == b.x[i])
PRIMITIVE vec vif_differ(vec a, vec b, vec yes, vec no)
    LANEWISE(a.x[i] < b.x[i] || a.x[i] > b.x[i] ? yes.x[i] : no.x[i])
PRIMITIVE vec vtag(vec a, int64_t mask, int64_t tag) LANEWISE(from_bits((bits_of(a.x[i]) & ~mask) | tag))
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
    int32_t both = pair_at(pair);
    for (int i = 0; i < 2; i++)
        sums.half[i] = _mm_add_epi32(sums.half[i], _mm_madd_epi16(pairs.half[i], _mm_set1_epi32(both)));
    return sums;
}
#else
typedef struct { int32_t x[8]; } ivec;

PRIMITIVE ivec iadd_products(ivec sums, ivec pairs, const int16_t *pair) {
    int32_t both = pair_at(pair);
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

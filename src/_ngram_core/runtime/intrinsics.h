/* The few operations that Cython cannot spell. SSE2 is part of every x86-64 processor. */
#ifndef NGRAM_INTRINSICS_H
#define NGRAM_INTRINSICS_H
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "model files are little-endian and are used in place"
#endif

#if (defined(__SSE2__) || defined(_M_X64)) && !defined(NGRAM_NO_SSE2)
#define NGRAM_SSE2
#include <emmintrin.h>
#define NGRAM_LOAD(base, i) _mm_loadu_si128((const __m128i *)(base) + (i))
#endif

#ifdef _MSC_VER
#include <intrin.h>
#ifdef _M_X64
#define ngram_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define ngram_prefetch(address) __prefetch(address)
#endif
static inline int ngram_lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
static inline int ngram_highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return i; }
static inline void *ngram_published(void *const *slot) {
    void *value = *(void *const volatile *)slot;
#ifndef _M_X64
    __dmb(0xB);
#endif
    return value;
}
#define ngram_publish(slot, value) (_InterlockedCompareExchangePointer(slot, value, NULL) == NULL)
#else
/* Without the empty asm, GCC drops calls to functions that only prefetch. */
static inline void ngram_prefetch(const void *address) { __builtin_prefetch(address); __asm__ volatile(""); }
#define ngram_lowest_bit(x) __builtin_ctzll(x)
#define ngram_highest_bit(x) (63 - __builtin_clzll(x))
#define ngram_published(slot) __atomic_load_n(slot, __ATOMIC_ACQUIRE)
#define ngram_publish(slot, value) __sync_bool_compare_and_swap(slot, NULL, value)
#endif

/* Bit i is set if byte i of 16 is ASCII white space. */
static inline uint64_t ngram_space_bits(const uint8_t *text) {
#ifdef NGRAM_SSE2
    __m128i bytes = NGRAM_LOAD(text, 0), from_tab = _mm_sub_epi8(bytes, _mm_set1_epi8(9));
    return (uint64_t)_mm_movemask_epi8(_mm_or_si128(
        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(32)),
        _mm_cmpeq_epi8(_mm_min_epu8(from_tab, _mm_set1_epi8(4)), from_tab)));
#else
    uint64_t bits = 0;
    for (int i = 0; i < 16; i++) bits |= (uint64_t)(text[i] == 32 || (uint8_t)(text[i] - 9) < 5) << i;
    return bits;
#endif
}

/* Bit i is set if byte i of 16 equals the wanted one. */
static inline uint32_t ngram_equal_bytes(const uint8_t *bytes, uint8_t wanted) {
#ifdef NGRAM_SSE2
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(NGRAM_LOAD(bytes, 0), _mm_set1_epi8((char)wanted)));
#else
    uint32_t bits = 0;
    for (int i = 0; i < 16; i++) bits |= (uint32_t)(bytes[i] == wanted) << i;
    return bits;
#endif
}

/* Bit i is set if 32-bit number i of a bucket's 16 equals the key. */
static inline uint32_t ngram_equal_keys(const void *bucket, uint32_t key) {
#ifdef NGRAM_SSE2
#define NGRAM_EQUAL(i) _mm_cmpeq_epi32(NGRAM_LOAD(bucket, i), _mm_set1_epi32((int)key))
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(
        _mm_packs_epi32(NGRAM_EQUAL(0), NGRAM_EQUAL(1)), _mm_packs_epi32(NGRAM_EQUAL(2), NGRAM_EQUAL(3))));
#else
    uint32_t keys[16], bits = 0;
    memcpy(keys, bucket, 64);
    for (int i = 0; i < 16; i++) bits |= (uint32_t)(keys[i] == key) << i;
    return bits;
#endif
}

/* The largest of `count` floats, or NaN if any of them is. */
static inline float ngram_largest(const float *values, size_t count) {
    float largest = -INFINITY;
    size_t i = 0;
#ifdef NGRAM_SSE2
    __m128 left = _mm_set1_ps(largest), right = left, unordered = _mm_setzero_ps();
    for (; i + 16 <= count; i += 16) {
        __m128 a = _mm_loadu_ps(values + i), b = _mm_loadu_ps(values + i + 4);
        __m128 c = _mm_loadu_ps(values + i + 8), d = _mm_loadu_ps(values + i + 12);
        left = _mm_max_ps(left, _mm_max_ps(a, b));
        right = _mm_max_ps(right, _mm_max_ps(c, d));
        unordered = _mm_or_ps(unordered, _mm_or_ps(_mm_cmpunord_ps(a, b), _mm_cmpunord_ps(c, d)));
    }
    if (_mm_movemask_ps(unordered)) return NAN;
    left = _mm_max_ps(left, right);
    left = _mm_max_ps(left, _mm_movehl_ps(left, left));
    largest = _mm_cvtss_f32(_mm_max_ss(left, _mm_shuffle_ps(left, left, 1)));
#endif
    for (; i < count; i++) {
        if (values[i] != values[i]) return NAN;
        largest = values[i] > largest ? values[i] : largest;
    }
    return largest;
}

/* Bit i is set if float i of up to 64 is at least `least`. */
static inline uint64_t ngram_at_least_bits(const float *values, size_t count, float least) {
    uint64_t bits = 0;
    size_t i = 0;
#ifdef NGRAM_SSE2
    for (; i + 4 <= count; i += 4)
        bits |= (uint64_t)_mm_movemask_ps(_mm_cmpge_ps(_mm_loadu_ps(values + i), _mm_set1_ps(least))) << i;
#endif
    for (; i < count; i++) bits |= (uint64_t)(values[i] >= least) << i;
    return bits;
}

/* The 32 signed 16-bit numbers of a bucket, each times its weight. But for the last, those are
   odd and differ modulo 512 whatever their sign, so two flipped bits cannot cancel in 24 bits. */
static inline uint32_t ngram_weighted_sum(const void *bucket) {
    static const int16_t weights[32] = {
        14251, 25333, 19497, 16487, 17239, 30735, 17941, 31019, 24203, 14821, 19039,
        29847, 22545, 27267, 20423, 19979, 22503, 23439, 21907, 14355, 25663, 23263,
        28303, 14737, 31001, 22675, 24031, 31685, 14685, 21191, 14569, -256};
#ifdef NGRAM_SSE2
#define NGRAM_WEIGH(i) _mm_madd_epi16(NGRAM_LOAD(bucket, i), NGRAM_LOAD(weights, i))
    __m128i sum = _mm_add_epi32(
        _mm_add_epi32(NGRAM_WEIGH(0), NGRAM_WEIGH(1)), _mm_add_epi32(NGRAM_WEIGH(2), NGRAM_WEIGH(3)));
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1)));
#else
    int16_t numbers[32];
    uint32_t sum = 0;
    memcpy(numbers, bucket, 64);
    for (int i = 0; i < 32; i++) sum += (uint32_t)(numbers[i] * weights[i]);
    return sum;
#endif
}
#endif

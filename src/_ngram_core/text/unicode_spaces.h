/* A quick way to rule out Unicode's non-ASCII spaces in UTF-8.
   They all start with C2, E2, E1 9A or E3 80, which no common letter of any script does. */
#ifndef NGRAM_UNICODE_SPACES_H
#define NGRAM_UNICODE_SPACES_H
#include "_ngram_core/runtime/intrinsics.h"

#ifdef NGRAM_SSE2
static inline __m128i ngram_bytes_equal(__m128i bytes, uint8_t value) {
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)value));
}
#endif

/* Bit i is set if such a space may start at byte i of 64. It reads 65 bytes. */
static inline uint64_t ngram_possible_space_bits(const uint8_t *text) {
    uint64_t bits = 0;
#ifdef NGRAM_SSE2
    __m128i any = _mm_or_si128(
        _mm_or_si128(NGRAM_LOAD(text, 0), NGRAM_LOAD(text, 1)),
        _mm_or_si128(NGRAM_LOAD(text, 2), NGRAM_LOAD(text, 3)));
    if (!_mm_movemask_epi8(any)) return 0;
    for (int i = 0; i < 4; i++) {
        __m128i first = NGRAM_LOAD(text, i), second = NGRAM_LOAD(text + 1, i);
        __m128i found = _mm_or_si128(
            _mm_or_si128(ngram_bytes_equal(first, 0xC2), ngram_bytes_equal(first, 0xE2)),
            _mm_or_si128(
                _mm_and_si128(ngram_bytes_equal(first, 0xE1), ngram_bytes_equal(second, 0x9A)),
                _mm_and_si128(ngram_bytes_equal(first, 0xE3), ngram_bytes_equal(second, 0x80))));
        bits |= (uint64_t)_mm_movemask_epi8(found) << (16 * i);
    }
#else
    uint8_t any = 0;
    for (int i = 0; i < 64; i++) any |= text[i];
    if (any < 0x80) return 0;
    for (int i = 0; i < 64; i++) {
        int first = text[i], pair = (first << 8) | text[i + 1];
        bits |= (uint64_t)(first == 0xC2 || first == 0xE2 || pair == 0xE19A || pair == 0xE380) << i;
    }
#endif
    return bits;
}
#endif

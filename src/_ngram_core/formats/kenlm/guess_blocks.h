/* The loop in which bigram_solver.pyx spends its time. Compilers give it vector instructions. */
#ifndef NGRAM_GUESS_BLOCKS_H
#define NGRAM_GUESS_BLOCKS_H
#include <stdint.h>

#define NGRAM_GUESSES_PER_BLOCK 128

/* The least value of (key ^ term) * factor among a block of terms. */
static inline uint32_t ngram_least_plain(const uint32_t *terms, uint32_t key, uint32_t factor) {
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < NGRAM_GUESSES_PER_BLOCK; i++) {
        uint32_t product = (key ^ terms[i]) * factor;
        least = product < least ? product : least;
    }
    return least;
}

/* SSE2 has neither this product nor this minimum, so the loop is compiled for AVX2 as well. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(NGRAM_NO_SSE2)
__attribute__((target("avx2"), flatten))
static uint32_t ngram_least_avx2(const uint32_t *terms, uint32_t key, uint32_t factor) {
    return ngram_least_plain(terms, key, factor);
}
#define ngram_least_product (__builtin_cpu_supports("avx2") ? ngram_least_avx2 : ngram_least_plain)
#else
#define ngram_least_product ngram_least_plain
#endif
#endif

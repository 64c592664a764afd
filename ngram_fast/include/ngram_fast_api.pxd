# The C API for Cython. ngram_fast.h explains each member.

from libc.stdint cimport int64_t, uint8_t, uint32_t


cdef extern from "ngram_fast.h":
    const char* NGF_CAPSULE_NAME

    enum:
        NGF_API_VERSION, NGF_UNK, NGF_BOS, NGF_EOS, NGF_BAD_ID, NGF_FAILED

    ctypedef struct ngf_model:
        size_t state_size
        uint32_t vocabulary_size
        int order
        void* owner

    ctypedef struct ngf_word:
        const char* text
        size_t length

    ctypedef struct ngf_api:
        uint32_t version
        int (*open)(object, ngf_model*) except -1
        void (*close)(ngf_model*) noexcept
        int64_t (*word_id)(const ngf_model*, const char*, size_t) noexcept nogil
        int (*step)(const ngf_model*, const void*, uint32_t, void*, double*) noexcept nogil
        void (*prefetch)(const ngf_model*, const void*, uint32_t) noexcept nogil
        int (*word_ids)(const ngf_model*, const ngf_word*, size_t, uint32_t*) noexcept nogil
        int (*score)(const ngf_model*, const uint32_t*, size_t, double*, uint8_t*) noexcept nogil

    const ngf_api* ngf_import() except NULL

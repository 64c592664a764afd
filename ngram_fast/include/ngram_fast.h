/* The C API of ngram_fast. Include Python.h first; ngram_fast.get_include() is this folder. */
#ifndef NGRAM_FAST_H
#define NGRAM_FAST_H
#include <stddef.h>
#include <stdint.h>

#define NGF_API_VERSION 2
#define NGF_CAPSULE_NAME "ngram_fast._C_API"

enum { NGF_UNK = 0, NGF_BOS = 1, NGF_EOS = 2 };
/* An id is out of range; or the model file is damaged or was overwritten, or memory ran out. */
enum { NGF_BAD_ID = -1, NGF_FAILED = -2 };

/* A state is state_size bytes, aligned to 8. Copy it with memcpy and compare it with memcmp.
   All zeros is the empty context; a step with NGF_BOS from there starts a sentence. */
typedef struct {
    size_t state_size;
    uint32_t vocabulary_size; /* Every id is less than this. */
    int order;                /* Only the last order - 1 words affect a score. */
    void *owner;              /* Private: it keeps the model alive until close. */
} ngf_model;

/* A word in UTF-8. It need not end in NUL. */
typedef struct {
    const char *text;
    size_t length;
} ngf_word;

/* Later versions only add members at the end. */
typedef struct {
    uint32_t version;

    /* These two need the GIL. open returns -1 with an exception set if it fails. An open model
       stays valid whatever happens to the Python object. */
    int (*open)(PyObject *object, ngf_model *model);
    void (*close)(ngf_model *model);

    /* The rest need no GIL, and any number of threads may call them. They take it for a moment
       to report damage, to normalise a word or to rebuild part of a trie of format 1. So no thread
       may hold it while it waits for them. */

    /* Returns the id of a UTF-8 word, NGF_UNK if it is unknown, or an error. */
    int64_t (*word_id)(const ngf_model *model, const char *word, size_t length);
    /* Returns the matched n-gram's length, or an error. `after` may not overlap `state`. */
    int (*step)(const ngf_model *model, const void *state, uint32_t word, void *after,
                double *log10);
    /* Starts to fetch what that step will read. Call it for several steps, then take them. */
    void (*prefetch)(const ngf_model *model, const void *state, uint32_t word);

    /* From version 2. These return 0 or an error, and overlap their words' cache misses. */

    int (*word_ids)(const ngf_model *model, const ngf_word *words, size_t count, uint32_t *ids);
    /* Writes each word's log10 after the words before it, and its matched length. Each NGF_BOS
       starts a sentence and gets 0 for both, so one call can take many sentences. */
    int (*score)(const ngf_model *model, const uint32_t *words, size_t count, double *log10s,
                 uint8_t *matched);
} ngf_api;

/* Needs the GIL. Returns NULL with an exception set if it fails. */
static inline const ngf_api *ngf_import(void) {
    const ngf_api *api = (const ngf_api *)PyCapsule_Import(NGF_CAPSULE_NAME, 0);
    if (api && api->version < NGF_API_VERSION) {
        PyErr_SetString(PyExc_ImportError, "this was built for a newer ngram_fast; upgrade it");
        return NULL;
    }
    return api;
}
#endif

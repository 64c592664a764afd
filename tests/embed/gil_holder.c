/* Keeps the GIL while another thread uses a model. A call that takes the GIL then cannot finish. */
#include <Python.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "ngram_fast.h"

static const ngf_api *api;
static ngf_model model;
static atomic_int finished;

static void *use_model(void *total) {
    uint32_t ids[3] = {NGF_BOS, (uint32_t)api->word_id(&model, "w1", 2), NGF_EOS};
    uint64_t states[2][64] = {{0}};
    double logprobs[3];
    uint8_t matched[3];
    api->score(&model, ids, 3, logprobs, matched);
    api->step(&model, states[0], NGF_BOS, states[1], logprobs);
    api->prefetch(&model, states[1], ids[1]);
    api->step(&model, states[1], ids[1], states[0], logprobs + 1);
    *(double *)total = logprobs[1] + logprobs[2];
    finished = 1;
    return NULL;
}

/* Returns the score of "w1", or NaN if the thread had to wait for the GIL. */
double score_while_holding_the_gil(PyObject *object, int most_milliseconds) {
    pthread_t thread;
    double total;
    finished = 0;
    if (!(api = ngf_import()) || api->open(object, &model)) return 0;
    pthread_create(&thread, NULL, use_model, &total);
    for (int waited = 0; !finished && waited < most_milliseconds; waited++) usleep(1000);
    int was_free = finished;
    Py_BEGIN_ALLOW_THREADS
    pthread_join(thread, NULL);
    Py_END_ALLOW_THREADS
    api->close(&model);
    return was_free ? total : NAN;
}

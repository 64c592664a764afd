/* A Python extension that scores a sentence through the C API, without the GIL. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ngram_fast.h"

static const ngf_api *api;

/* `states` has room for two, and starts as zeros. Returns 0 or an error. */
static int score_words(const ngf_model *model, const char *text, char *states, double *total) {
    char *state = states, *after = states + model->state_size, *spare;
    double log10;
    int64_t word = NGF_BOS;
    for (;;) {
        int matched = word < 0 ? (int)word : api->step(model, state, (uint32_t)word, after, &log10);
        if (matched < 0) return matched;
        if (word != NGF_BOS) *total += log10;
        if (word == NGF_EOS) return 0;
        spare = state, state = after, after = spare;
        text += strspn(text, " ");
        size_t length = strcspn(text, " ");
        word = length ? api->word_id(model, text, length) : NGF_EOS;
        text += length;
    }
}

static PyObject *score(PyObject *self, PyObject *arguments) {
    PyObject *object;
    const char *text;
    ngf_model model;
    double total = 0;
    int status = NGF_FAILED;
    if (!PyArg_ParseTuple(arguments, "Os", &object, &text) || api->open(object, &model) < 0)
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    char *states = calloc(2, model.state_size);
    if (states) status = score_words(&model, text, states, &total);
    free(states);
    Py_END_ALLOW_THREADS
    api->close(&model);
    if (status) return PyErr_Format(PyExc_RuntimeError, "scoring failed with code %d", status);
    return PyFloat_FromDouble(total);
}

static PyMethodDef methods[] = {{"score", score, METH_VARARGS, "score(model, sentence)"}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "sentence_score", NULL, -1, methods};

PyMODINIT_FUNC PyInit_sentence_score(void) {
    api = ngf_import();
    return api ? PyModule_Create(&module) : NULL;
}

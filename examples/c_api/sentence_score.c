/* A Python extension that scores a sentence through the C API, without the GIL. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ngram_fast.h"

static const ngf_api *api;

/* Returns 0 or an error. */
static int score_words(const ngf_model *model, const char *text, double *total) {
    size_t count = 0, most = strlen(text) / 2 + 3;
    ngf_word *words = malloc(most * (sizeof(ngf_word) + sizeof(double) + sizeof(uint32_t) + 1));
    if (!words) return NGF_FAILED;
    double *log10s = (double *)(words + most);
    uint32_t *ids = (uint32_t *)(log10s + most);
    uint8_t *matched = (uint8_t *)(ids + most);

    for (const char *start = text;; text++) {
        if (*text && !Py_ISSPACE(*text)) continue;
        if (text > start) words[count++] = (ngf_word){start, (size_t)(text - start)};
        if (!*text) break;
        start = text + 1;
    }
    ids[0] = NGF_BOS;
    ids[count + 1] = NGF_EOS;
    int status = api->word_ids(model, words, count, ids + 1);
    if (!status) status = api->score(model, ids, count + 2, log10s, matched);
    for (size_t i = 0; !status && i < count + 2; i++) *total += log10s[i];
    free(words);
    return status;
}

static PyObject *score(PyObject *self, PyObject *arguments) {
    PyObject *object;
    const char *text;
    ngf_model model;
    double total = 0;
    int status;
    if (!PyArg_ParseTuple(arguments, "Os", &object, &text) || api->open(object, &model) < 0)
        return NULL;
    Py_BEGIN_ALLOW_THREADS
    status = score_words(&model, text, &total);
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

/* A program that prints the log10 probability of each line of its input, scoring on threads.

   Usage: score_lines MODEL [THREADS] < TEXT

   It needs Python only to open and close the model. It is valid C99 and C++11, and the Makefile
   beside it builds it as either. */
#include <Python.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ngram_fast.h"

enum { LINES_AT_ONCE = 65536, BYTES_AT_ONCE = 1 << 23, MOST_THREADS = 256 };

static const ngf_api *api;
static ngf_model model;

typedef struct {
    char *text;
    size_t length;
    double logprob;
} Line;

/* One thread's lines. */
typedef struct {
    Line *lines;
    size_t count;
    int status;
    pthread_t thread;
} Task;

static void fail(const char *message) {
    fprintf(stderr, "score_lines: %s\n", message);
    exit(1);
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) fail("out of memory");
    return memory;
}

static void start_python(void) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    /* Ctrl-C should end the program, and no Python code will be running to notice it. */
    config.install_signal_handlers = 0;
    /* Python finds a virtual environment, and its packages, from the path of its executable. */
    PyStatus status = PyConfig_SetBytesString(&config, &config.program_name, PYTHON_EXECUTABLE);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

/* Returns 0, or -1 with a Python exception set. */
static int open_model(const char *path) {
    if (!(api = ngf_import())) return -1;
    PyObject *package = PyImport_ImportModule("ngram_fast");
    if (!package) return -1;
    PyObject *loaded = PyObject_CallMethod(package, "load", "N", PyUnicode_DecodeFSDefault(path));
    PyObject *unit = loaded ? PyObject_GetAttrString(loaded, "unit") : NULL;
    if (unit && PyUnicode_CompareWithASCIIString(unit, "word"))
        fail("this program splits text into words, and the model is one of characters");
    int status = unit ? api->open(loaded, &model) : -1;
    /* The open model does not need the Python object. */
    Py_XDECREF(unit);
    Py_XDECREF(loaded);
    Py_DECREF(package);
    return status;
}

static int is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* Returns the number of words. */
static size_t split(const Line *line, ngf_word *words) {
    /* Some editors start a file with a byte order mark. */
    size_t count = 0, start = strncmp(line->text, "\xEF\xBB\xBF", 3) ? 0 : 3;
    for (size_t at = start; at <= line->length; at++) {
        if (at < line->length && !is_space(line->text[at])) continue;
        if (at > start) {
            words[count].text = line->text + start;
            words[count++].length = at - start;
        }
        start = at + 1;
    }
    return count;
}

/* The words' ids start at ids[1]. As in Python, markers at the line's ends are not doubled, and
   any others are unknown words. Returns the number of ids. */
static size_t add_markers(uint32_t *ids, size_t words) {
    size_t count = 1;
    ids[0] = NGF_BOS;
    for (size_t i = 1; i <= words; i++) {
        if ((i == 1 && ids[i] == NGF_BOS) || (i == words && ids[i] == NGF_EOS)) continue;
        ids[count++] = ids[i] == NGF_BOS || ids[i] == NGF_EOS ? (uint32_t)NGF_UNK : ids[i];
    }
    ids[count] = NGF_EOS;
    return count + 1;
}

/* Runs on a thread that Python knows nothing about. */
static void *score_lines(void *argument) {
    Task *task = (Task *)argument;
    size_t longest = 0;
    for (size_t i = 0; i < task->count; i++)
        if (task->lines[i].length > longest) longest = task->lines[i].length;
    /* At most every other byte starts a word, and there are two markers. */
    size_t most = longest / 2 + 3;
    ngf_word *words = (ngf_word *)allocate(most, sizeof *words);
    uint32_t *ids = (uint32_t *)allocate(most, sizeof *ids);
    double *log10s = (double *)allocate(most, sizeof *log10s);
    uint8_t *matched = (uint8_t *)allocate(most, sizeof *matched);

    for (Line *line = task->lines; line < task->lines + task->count; line++) {
        size_t count = split(line, words);
        if ((task->status = api->word_ids(&model, words, count, ids + 1))) break;
        count = add_markers(ids, count);
        if ((task->status = api->score(&model, ids, count, log10s, matched))) break;
        line->logprob = 0;
        for (size_t i = 0; i < count; i++) line->logprob += log10s[i];
    }
    free(words);
    free(ids);
    free(log10s);
    free(matched);
    return NULL;
}

static void score_on_threads(Line *lines, size_t count, size_t threads) {
    Task tasks[MOST_THREADS];
    for (size_t i = 0; i < threads; i++) {
        size_t start = count * i / threads, stop = count * (i + 1) / threads;
        tasks[i].lines = lines + start;
        tasks[i].count = stop - start;
        tasks[i].status = 0;
        if (pthread_create(&tasks[i].thread, NULL, score_lines, &tasks[i]))
            fail("cannot start a thread");
    }
    for (size_t i = 0; i < threads; i++) pthread_join(tasks[i].thread, NULL);
    for (size_t i = 0; i < threads; i++)
        if (tasks[i].status) fail("the model file is damaged or has changed, or memory ran out");
}

/* Returns the number of lines that were read. The caller frees their texts. */
static size_t read_lines(Line *lines) {
    size_t count = 0;
    for (size_t bytes = 0; count < LINES_AT_ONCE && bytes < BYTES_AT_ONCE; count++) {
        char *text = NULL;
        size_t capacity = 0;
        ssize_t length = getline(&text, &capacity, stdin);
        if (length < 0) {
            if (!feof(stdin)) fail("cannot read the input");
            free(text);
            break;
        }
        lines[count].text = text;
        lines[count].length = (size_t)length;
        bytes += (size_t)length;
    }
    return count;
}

static void score_input(size_t threads) {
    Line *lines = (Line *)allocate(LINES_AT_ONCE, sizeof *lines);
    while (!feof(stdin)) {
        size_t count = read_lines(lines);
        score_on_threads(lines, count, threads);
        for (size_t i = 0; i < count; i++) {
            printf("%.6f\n", lines[i].logprob);
            free(lines[i].text);
        }
        if (fflush(stdout) || ferror(stdout)) fail("cannot write the scores");
    }
    free(lines);
}

int main(int argc, char **argv) {
    int threads = argc == 3 ? atoi(argv[2]) : 4;
    if (argc < 2 || argc > 3 || threads < 1 || threads > MOST_THREADS)
        fail("usage: score_lines MODEL [THREADS] < TEXT, with 1 to 256 threads");

    start_python();
    if (open_model(argv[1]) < 0) {
        PyErr_Print();
        Py_FinalizeEx();
        return 1;
    }
    /* Some calls take the GIL for a moment. If this thread kept it, they would wait for ever. */
    PyThreadState *main_thread = PyEval_SaveThread();
    score_input((size_t)threads);
    PyEval_RestoreThread(main_thread);

    api->close(&model);
    return Py_FinalizeEx() < 0;
}

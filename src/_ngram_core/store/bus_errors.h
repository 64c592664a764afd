/* Surviving the truncation of a mapped file.

   Reading a page that its file has lost raises SIGBUS. If the page lies in a range that is watched
   here, the handler maps zeros over the whole range and lets the read go on; the reader then finds
   that the file has changed. Every other SIGBUS goes to whoever had the signal before. */
#ifndef NGRAM_BUS_ERRORS_H
#define NGRAM_BUS_ERRORS_H
#include <stdlib.h>

/* The handler may walk the list at any moment, so a node is reused but never freed. */
typedef struct ngram_range {
    const char *volatile start;
    /* 0 while the node is free. */
    volatile size_t size;
    struct ngram_range *next;
} ngram_range;

static ngram_range *volatile ngram_ranges;

#ifdef _WIN32
/* Windows does not let a mapped file be truncated. */
static void ngram_catch_bus_errors(void) {}
#else
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

static struct sigaction ngram_earlier_action;
static volatile sig_atomic_t ngram_ranges_blanked;

static int ngram_blank_range_at(const char *address) {
    for (ngram_range *range = ngram_ranges; range; range = range->next) {
        size_t size = range->size;
        const char *start = range->start;
        if (size && address >= start && address < start + size) {
            int flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
            ngram_ranges_blanked++;
            return mmap((void *)start, size, PROT_READ, flags, -1, 0) != MAP_FAILED;
        }
    }
    return 0;
}

/* A handler that came after ours, such as Python's faulthandler, passes the signal on without its
   address. Reading the end of each range then shows whether one of them was the cause. */
static int ngram_blank_truncated_ranges(void) {
    sig_atomic_t before = ngram_ranges_blanked;
    for (ngram_range *range = ngram_ranges; range; range = range->next) {
        size_t size = range->size;
        if (size) (void)*(const volatile char *)(range->start + size - 1);
    }
    return ngram_ranges_blanked != before;
}

static void ngram_on_bus_error(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    int is_fault = info->si_code == BUS_ADRERR || info->si_code == BUS_OBJERR;
    int is_ours = is_fault ? ngram_blank_range_at(info->si_addr) : ngram_blank_truncated_ranges();
    void (*earlier)(int) = ngram_earlier_action.sa_handler;
    errno = saved_errno;
    if (is_ours || (earlier == SIG_IGN && !is_fault)) return;
    if (earlier == SIG_DFL || earlier == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (ngram_earlier_action.sa_flags & SA_SIGINFO) {
        ngram_earlier_action.sa_sigaction(number, info, context);
    } else {
        earlier(number);
    }
}

/* A handler that came after ours stays in front: each would pass the signal to the other. */
static void ngram_catch_bus_errors(void) {
    static int was_installed;
    struct sigaction action;
    sigaction(SIGBUS, NULL, &action);
    if (was_installed && action.sa_handler != SIG_DFL) return;
    ngram_earlier_action = action;
    action.sa_sigaction = ngram_on_bus_error;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    sigemptyset(&action.sa_mask);
    was_installed = sigaction(SIGBUS, &action, NULL) == 0;
}
#endif

/* Needs the GIL. Returns NULL if there is no memory. */
static ngram_range *ngram_watch(const char *start, size_t size) {
    ngram_range *range = ngram_ranges;
    while (range && range->size) range = range->next;
    if (!range) {
        if (!(range = calloc(1, sizeof *range))) return NULL;
        range->next = ngram_ranges;
        ngram_ranges = range;
    }
    range->start = start;
    range->size = size;
    ngram_catch_bus_errors();
    return range;
}

static void ngram_stop_watching(ngram_range *range) { range->size = 0; }
#endif

/* Open filters that outlast a job, so that the files of a folder load each model once. A job
 * borrows a filter for as long as its frames pass through it, and other jobs wait their turn.
 * All calls are thread-safe. */
#pragma once

#include <pthread.h>
#include <vinfer/vinfer.h>

struct Summary;

/* One filter on the shelf. */
typedef struct Loan Loan;

typedef struct Shelf {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    Loan *first;
    int has_failed;
} Shelf;

#define SHELF_INIT                                                              \
    {                                                                           \
        .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER \
    }

typedef struct Borrower {
    /* Rises with each filter that the job borrows. Jobs thus wait for filters in one order, and
     * never for each other. */
    int place;
    const char *name, *arguments;
    void (*ready)(void *opaque); /* as for vinfer_filter_set_ready */
    void *opaque;
} Borrower;

/* Takes `*filter`, which has its options and is not open, and leaves there an open one just like
 * it, at the start of a stream. If `*taken` is set, give it back even after a failure. */
int shelf_borrow(Shelf *shelf, const Borrower *borrower, VinferFilter **filter, Loan **taken);

/* Sets both to NULL. Does nothing if `*loan` is NULL. */
void shelf_give_back(Loan **loan, VinferFilter **filter);

/* Whether a filter could not be opened. */
int shelf_has_failed(Shelf *shelf);

/* These two are for when no job is running. */
int shelf_describe(const Shelf *shelf, struct Summary *summary);
void shelf_free(Shelf *shelf);

#include "graph/shelf.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <string.h>

#include "base/message.h"
#include "graph/summary.h"

struct Loan {
    Loan *next;
    Shelf *shelf;
    char *key; /* place, name and arguments */
    char name[32];
    VinferFilter *filter;
    int is_open;
    /* The borrower's, and NULL while it is on the shelf. */
    void (*ready)(void *opaque);
    void *opaque;
};

static void wake_borrower(void *opaque)
{
    Loan *loan = opaque;
    pthread_mutex_lock(&loan->shelf->lock);
    if (loan->ready)
        loan->ready(loan->opaque);
    pthread_mutex_unlock(&loan->shelf->lock);
}

/* With the lock held. Takes the filter if the shelf has none like it. */
static Loan *find_or_add(Shelf *shelf, const Borrower *borrower, VinferFilter **filter)
{
    char *key = av_asprintf("%d %s=%s", borrower->place, borrower->name, borrower->arguments);
    if (!key)
        return NULL;
    Loan **link = &shelf->first;
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->next;
    if (*link || !(*link = av_mallocz(sizeof **link))) {
        av_free(key);
        return *link;
    }
    Loan *loan = *link;
    *loan = (Loan){.shelf = shelf, .key = key, .filter = *filter};
    *filter = NULL;
    av_strlcpy(loan->name, borrower->name, sizeof loan->name);
    vinfer_filter_set_log(loan->filter, log_library, loan->name);
    vinfer_filter_set_ready(loan->filter, wake_borrower, loan);
    return loan;
}

int shelf_borrow(Shelf *shelf, const Borrower *borrower, VinferFilter **filter, Loan **taken)
{
    pthread_mutex_lock(&shelf->lock);
    Loan *loan = *taken = find_or_add(shelf, borrower, filter);
    while (loan && loan->ready)
        pthread_cond_wait(&shelf->returned, &shelf->lock);
    if (loan) {
        loan->ready = borrower->ready;
        loan->opaque = borrower->opaque;
    }
    pthread_mutex_unlock(&shelf->lock);
    if (!loan)
        return OUT_OF_MEMORY();
    vinfer_filter_free(filter);
    *filter = loan->filter;

    VinferError error;
    const int result =
        loan->is_open ? vinfer_filter_reset(*filter, &error) : vinfer_filter_open(*filter, &error);
    loan->is_open |= result >= 0;
    if (result >= 0)
        return STATUS_OK;
    pthread_mutex_lock(&shelf->lock);
    shelf->has_failed = 1;
    pthread_mutex_unlock(&shelf->lock);
    return fail_with(loan->name, result, &error);
}

void shelf_give_back(Loan **loan, VinferFilter **filter)
{
    if (!*loan)
        return;
    Shelf *shelf = (*loan)->shelf;
    pthread_mutex_lock(&shelf->lock);
    (*loan)->ready = NULL;
    pthread_cond_broadcast(&shelf->returned);
    pthread_mutex_unlock(&shelf->lock);
    *loan = NULL;
    *filter = NULL;
}

int shelf_has_failed(Shelf *shelf)
{
    pthread_mutex_lock(&shelf->lock);
    const int has_failed = shelf->has_failed;
    pthread_mutex_unlock(&shelf->lock);
    return has_failed;
}

int shelf_describe(const Shelf *shelf, Summary *summary)
{
    for (const Loan *loan = shelf->first; loan; loan = loan->next)
        TRY(summary_update(summary, &(FilterReport *){NULL}, vinfer_filter_stats(loan->filter)));
    return STATUS_OK;
}

void shelf_free(Shelf *shelf)
{
    while (shelf->first) {
        Loan *loan = shelf->first;
        shelf->first = loan->next;
        vinfer_filter_free(&loan->filter);
        av_free(loan->key);
        av_free(loan);
    }
}

#include "verbs/folder.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/signals.h"
#include "files/kinds.h"
#include "files/listing.h"
#include "files/names.h"
#include "graph/shelf.h"
#include "pipeline/progress.h"
#include "pipeline/reports.h"
#include "verbs/verbs.h"

/* Files start while their sizes add up to less than this, which bounds the memory in use. */
enum { MAX_BYTES_AT_ONCE = 12 << 20, MAX_WORKERS = MAX_WAITERS - 1 };

typedef struct FolderRun FolderRun;

typedef struct FolderWorker {
    FolderRun *run;
    pthread_t thread;
    FolderItem item;
    const ListedFile *file; /* that it is at, or NULL; guarded by the run's lock */
    char *output;           /* that file's, or NULL */
    int was_skipped;
} FolderWorker;

struct FolderRun {
    const Job *job; /* as the command line gives it, with the folders' names */
    int argc;
    char **argv;
    char *input, *output; /* with no slash at the end; `output` may be NULL */
    Listing listing;
    Shelf shelf;
    Summary summary;
    FolderWorker workers[MAX_WORKERS];

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t file_ended;
    int next;                      /* in the listing */
    int64_t bytes, bytes_done;     /* for the progress bar */
    int64_t load;                  /* of the files under way */
    int has_succeeded, is_stopped; /* until one file has, they run one at a time */
    int has_reports;               /* then too, since their lines must be in order */
    int working;                   /* threads */
    int stale, usage_status;
};

static _Thread_local FolderWorker *this_worker;

int folder_direct(Job *job)
{
    FolderWorker *worker = this_worker;
    if (!worker)
        return 0;
    job->in_folder = &worker->item;
    job->inputs[0].file.name = worker->file->path;
    job->outputs[0].file.name = worker->output;
    job->summary = job->progress = NULL; /* the folder has one of each */
    job->show_stats = 0;
    job->rules.no_stdin = 1;
    if (kind_of_file(job->inputs[0].file.name) == FILE_PICTURE)
        job->segment_length = job->resume = 0;
    return 1;
}

/* ---- One file ---- */

static int make_folders_above(const char *file)
{
    char path[PATH_MAX];
    av_strlcpy(path, file, sizeof path);
    for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && !is_folder(path))
            return FAIL("cannot create the folder %s: %s", path, strerror(errno));
    }
    return STATUS_OK;
}

static int writes_reports(const Job *job)
{
    int writes = first_report_name(job) != NULL;
    for (int i = 0; i < job->observer_count; i++)
        writes |= job->observers[i].open != NULL;
    return writes;
}

/* FolderItem.admit. An output gets its name only when it is complete, so one that exists is done.
 */
static int admit(void *opaque, Job *job, int *is_wanted)
{
    FolderWorker *worker = opaque;
    FolderRun *run = worker->run;
    struct stat made;
    const int exists = worker->output && stat(worker->output, &made) == 0 && S_ISREG(made.st_mode);
    worker->was_skipped = exists && made.st_size && job->rules.overwrite != OVERWRITE_ALWAYS;
    if (exists && !made.st_size)
        job->rules.overwrite = OVERWRITE_ALWAYS;

    pthread_mutex_lock(&run->lock);
    run->has_reports = writes_reports(job);
    run->stale += worker->was_skipped && made.st_mtime < worker->file->changed;
    pthread_mutex_unlock(&run->lock);

    /* A report covers the whole folder, so for that a finished file is read again. */
    *is_wanted = !worker->was_skipped || writes_reports(job);
    if (worker->was_skipped) {
        job->outputs[0].file.name = NULL;
        job->resume = 0;
    }
    if (job->resume && writes_reports(job))
        return USAGE("--resume cannot write one report on a whole folder; leave it out, or run the "
                     "command for each video");
    return job->outputs[0].file.name ? make_folders_above(job->outputs[0].file.name) : STATUS_OK;
}

static void stop_working(FolderRun *run)
{
    pthread_mutex_lock(&run->lock);
    run->working--;
    pthread_cond_broadcast(&run->file_ended);
    pthread_mutex_unlock(&run->lock);
    signals_wake();
}

/* FolderItem.leave. The main thread ends the process, once every file has been cleared away. */
static void leave(void *worker)
{
    stop_working(((FolderWorker *)worker)->run);
    for (;;)
        pause();
}

static int run_file(FolderWorker *worker)
{
    FolderRun *run = worker->run;
    const char *path = worker->file->path;
    worker->was_skipped = 0;
    worker->item = (FolderItem){.name = path + strlen(run->input) + 1,
                                .shelf = &run->shelf,
                                .totals = &run->summary,
                                .opaque = worker,
                                .admit = admit,
                                .leave = leave};
    if (run->output && !(worker->output = av_asprintf("%s/%s", run->output, worker->item.name)))
        return OUT_OF_MEMORY();
    message_set_subject(path);
    const int status = run_command(run->argc + 1, run->argv - 1);
    message_set_subject(NULL);
    av_freep(&worker->output);
    return status;
}

/* ---- The workers ---- */

/* A video keeps every core busy by itself. */
static int64_t load_of(const ListedFile *file)
{
    return kind_of_file(file->path) == FILE_VIDEO ? MAX_BYTES_AT_ONCE : FFMAX(file->bytes, 1);
}

/* Waits until the next file may start, and gives it to the worker; or gives it NULL at the end. */
static const ListedFile *take_file(FolderWorker *worker)
{
    FolderRun *run = worker->run;
    pthread_mutex_lock(&run->lock);
    while (!worker->file && run->next < run->listing.count && !run->is_stopped &&
           !signals_caught()) {
        const ListedFile *file = &run->listing.files[run->next];
        if (!run->load || (run->has_succeeded && !run->has_reports &&
                           run->load + load_of(file) <= MAX_BYTES_AT_ONCE)) {
            run->next++;
            run->load += load_of(file);
            worker->item.share = 0;
            worker->file = file;
        } else {
            pthread_cond_wait(&run->file_ended, &run->lock);
        }
    }
    pthread_mutex_unlock(&run->lock);
    return worker->file;
}

static void end_file(FolderWorker *worker, int status)
{
    FolderRun *run = worker->run;
    FileCounts *counts = &run->summary.files;
    pthread_mutex_lock(&run->lock);
    ++*(status != STATUS_OK   ? &counts->failed
        : worker->was_skipped ? &counts->skipped
                              : &counts->done);
    run->has_succeeded |= status == STATUS_OK && !worker->was_skipped;
    /* A mistake in the command, or a model that does not load, would fail every file alike. */
    if ((status == STATUS_USAGE && !run->has_succeeded) || shelf_has_failed(&run->shelf)) {
        run->is_stopped = 1;
        run->usage_status = status;
    }
    run->load -= load_of(worker->file);
    run->bytes_done += worker->file->bytes;
    worker->file = NULL;
    pthread_cond_broadcast(&run->file_ended);
    pthread_mutex_unlock(&run->lock);
}

static void *work(void *opaque)
{
    FolderWorker *worker = this_worker = opaque;
    while (take_file(worker))
        end_file(worker, run_file(worker));
    stop_working(worker->run);
    return NULL;
}

/* Brings the share that is done up to date, and tells whether any thread is still working. */
static int measure(FolderRun *run)
{
    pthread_mutex_lock(&run->lock);
    double bytes = (double)run->bytes_done;
    for (const FolderWorker *worker = run->workers; worker < run->workers + MAX_WORKERS; worker++)
        if (worker->file)
            bytes += (double)worker->file->bytes * worker->item.share;
    run->summary.files.share = bytes / (double)FFMAX(run->bytes, 1);
    const int working = run->working;
    pthread_mutex_unlock(&run->lock);
    return working;
}

static int run_workers(FolderRun *run, Progress *progress)
{
    /* One more than the cores, so that the model has a picture waiting. */
    const int cores = run->job->threads ? run->job->threads : vinfer_cpu_count();
    const int wanted = FFMIN3(cores + (cores > 1), run->listing.count, MAX_WORKERS);
    int started = 0;
    pthread_mutex_lock(&run->lock);
    for (FolderWorker *worker = run->workers; started < wanted; worker++, started++) {
        worker->run = run;
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            break;
    }
    run->working = started;
    pthread_mutex_unlock(&run->lock);

    while (measure(run))
        signals_wait(progress_update(progress));
    for (int i = 0; i < started && !signals_caught(); i++)
        pthread_join(run->workers[i].thread, NULL);
    return started ? STATUS_OK : FAIL("cannot start a thread");
}

/* ---- The folder ---- */

/* A name such as "data:1" must not be taken for an address once a file's name is added. */
static char *as_folder_path(const char *name)
{
    int length = (int)strlen(name);
    while (length > 1 && name[length - 1] == '/')
        length--;
    return av_asprintf("%s%.*s", resembles_url(name) ? "./" : "", length, name);
}

static int check_folders(const Job *job)
{
    const char *input = job->inputs[0].file.name, *output = job->outputs[0].file.name;
    struct stat in, out;
    if (job->step.kind != STEP_ALL)
        return USAGE("%s is a folder, and a planned job has one input; name a video in it", input);
    if (!output)
        return STATUS_OK;
    const int exists = stat(output, &out) == 0;
    if (exists ? !S_ISDIR(out.st_mode) : !*output || !strcmp(output, "-") || kind_of_file(output))
        return USAGE("%s is a folder, so the output must be one too, and '%s' names a file; to "
                     "read pictures as frames, write -pattern_type glob -i '%s/*.png'",
                     input, output, input);
    if (exists && stat(input, &in) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return USAGE("%s is the same folder as the input; give the output another name", output);
    return STATUS_OK;
}

/* Keeps the pictures and videos of the listing, and says what else there is. */
static int choose_files(FolderRun *run)
{
    Listing *listing = &run->listing;
    char example[NAME_MAX + 1] = "";
    int kept = 0;
    for (int i = 0; i < listing->count; i++) {
        const ListedFile file = listing->files[i];
        if (kind_of_file(file.path) != FILE_OTHER) {
            listing->files[kept++] = file;
            run->bytes += file.bytes;
            continue;
        }
        if (!*example)
            av_strlcpy(example, av_basename(file.path), sizeof example);
        av_free(file.path);
    }
    const int others = listing->count - kept;
    listing->count = run->summary.files.count = kept;
    if (others)
        notice("passing over %d file%s not named as a picture or video, such as %s", others,
               others == 1 ? " that is" : "s that are", example);
    if (listing->subfolders)
        notice("passing over %d subfolder%s; --recursive enters all that are not links",
               listing->subfolders, listing->subfolders == 1 ? "" : "s");
    return kept ? STATUS_OK : FAIL("the folder %s holds no picture or video", run->input);
}

static int tell_outcome(const FolderRun *run)
{
    const FileCounts *counts = &run->summary.files;
    message_tell_repeats();
    if (run->is_stopped)
        return run->usage_status;
    if (counts->skipped)
        notice("skipped %d of %d files, which are finished already; -y makes them again",
               counts->skipped, counts->count);
    if (run->stale)
        warning("%d of those changed after their outputs were made", run->stale);
    if (counts->failed)
        return FAIL("%d of %d files failed", counts->failed, counts->count);
    return run->listing.unreadable ? STATUS_FAILED : STATUS_OK;
}

static int run_files(FolderRun *run)
{
    const Job *job = run->job;
    Destination summary_file = {0};
    Progress progress = {0};
    int status = job->summary ? destination_open(&summary_file, job->summary) : STATUS_OK;
    if (status == STATUS_OK)
        status = progress_open(&progress, job, &run->summary, 0, AV_NOPTS_VALUE);
    signals_catch();
    reports_begin();
    if (status == STATUS_OK)
        status = run_workers(run, &progress);

    const int is_complete = status == STATUS_OK && !run->is_stopped && !signals_caught();
    progress_finish(&progress, is_complete);
    status |= reports_end(is_complete && run->summary.files.failed < run->listing.count);
    if (is_complete && summary_file.io) {
        status |= shelf_describe(&run->shelf, &run->summary);
        status |= summary_write(&run->summary, &summary_file);
    }
    destination_close(&summary_file);
    if (signals_caught()) {
        notice("stopped by a signal; the same command goes on with the files that are left");
        _exit(128 + signals_caught());
    }
    return status == STATUS_OK ? tell_outcome(run) : status;
}

static int list_and_run(FolderRun *run, int descends)
{
    const Job *job = run->job;
    TRY(check_folders(job));
    if (!(run->input = as_folder_path(job->inputs[0].file.name)) ||
        (job->outputs[0].file.name && !(run->output = as_folder_path(job->outputs[0].file.name))))
        return OUT_OF_MEMORY();
    TRY(list_folder(&run->listing, run->input, descends, run->output));
    TRY(choose_files(run));
    return run_files(run);
}

int folder_run(const Job *job, int descends, int argc, char **argv)
{
    FolderRun run = {.job = job,
                     .argc = argc,
                     .argv = argv,
                     .shelf = SHELF_INIT,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .file_ended = PTHREAD_COND_INITIALIZER};
    summary_init(&run.summary);
    const int status = list_and_run(&run, descends);
    shelf_free(&run.shelf);
    summary_free(&run.summary);
    listing_free(&run.listing);
    av_free(run.input);
    av_free(run.output);
    return status;
}

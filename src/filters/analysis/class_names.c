#include <errno.h>
#include <string.h>

#include <libavutil/error.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "filters/analysis/analysis.h"

/* Reads one byte past the limit at most, so that an endless device is refused too. */
static int read_labels(Labels *labels, FILE *file, const char *path, bool is_plain, const Log *log,
                       VinferError *error)
{
    uint8_t *data = av_malloc(MAX_LABEL_FILE_SIZE + 1);
    if (!data)
        return OUT_OF_MEMORY(error);
    const size_t size = fread(data, 1, MAX_LABEL_FILE_SIZE + 1, file);
    const int status =
        ferror(file)
            ? VINFER_FAIL(error, VINFER_ERROR_IO, "cannot read the labels file %s: %s", path,
                          av_err2str(AVERROR(errno)))
            : labels_parse_file(labels, &(LabelFile){data, size, is_plain, path, log}, error);
    av_free(data);
    return status;
}

int class_names_read_file(ClassNames *names, const char *path, bool is_plain, const Log *log,
                          VinferError *error)
{
    if (!path || !*path)
        return VINFER_OK;
    names->path = path;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return VINFER_FAIL(error, VINFER_ERROR_IO, "cannot open the labels file %s: %s", path,
                           av_err2str(AVERROR(errno)));
    const int status = read_labels(&names->from_file, file, path, is_plain, log, error);
    (void)fclose(file);
    return status;
}

int class_names_read_model(ClassNames *names, const Filter *filter, VinferError *error)
{
    const char *literal =
        filter->class_names ? filter->class_names : network_metadata(filter->network, "names");
    VinferError why;
    const int status = literal ? labels_parse_names(&names->from_model, literal, &why) : VINFER_OK;
    if (status == VINFER_ERROR_MEMORY)
        return OUT_OF_MEMORY(error);
    if (status < 0 && !names->from_file.count)
        log_message(&filter->log, VINFER_LOG_WARNING,
                    "the `names` metadata of %s is not used, as %s; set `labels` to a file",
                    network_info(filter->network)->path, why.message);
    return VINFER_OK;
}

const Labels *class_names_in_use(const ClassNames *names)
{
    return names->from_file.count ? &names->from_file : &names->from_model;
}

const char *class_name(ClassNames *names, int class_id, ClassNumber *number, const Log *log)
{
    const char *name = labels_get(class_names_in_use(names), class_id);
    if (name)
        return name;
    if (names->from_file.count && !names->warned) {
        if (class_id < names->from_file.count)
            log_message(log, VINFER_LOG_WARNING,
                        "the model gave class %d, which %s leaves out. The number is used instead",
                        class_id, names->path);
        else
            log_message(log, VINFER_LOG_WARNING,
                        "the model gave class %d, but %s has labels only for classes 0 to %d; is "
                        "it this model's file? The number is used instead",
                        class_id, names->path, names->from_file.count - 1);
        names->warned = true;
    }
    (void)snprintf(number->text, sizeof number->text, "%d", class_id);
    return number->text;
}

void class_names_free(ClassNames *names)
{
    labels_free(&names->from_file);
    labels_free(&names->from_model);
}

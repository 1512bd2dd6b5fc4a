#include "segments/identity.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "graph/entry_options.h"
#include "graph/release_defaults.h"

#define CHECKSUM "checksum "

typedef struct Describer {
    json_t *identity;
    Hasher *hasher;
    int has_release_defaults;
    int status; /* of the first failure, after which nothing is added */
} Describer;

/* JSON holds only UTF-8. */
static void print_utf8(AVBPrint *text, const char *bytes)
{
    json_t *valid = json_string(bytes);
    for (const uint8_t *byte = (const uint8_t *)bytes; *byte; byte++)
        av_bprintf(text, valid || *byte < 0x80 ? "%c" : "\\x%02x", *byte);
    json_decref(valid);
}

/* A name that comes again gets a list of values. */
static void add(Describer *describer, const char *name, const char *value)
{
    AVBPrint key, text;
    av_bprint_init(&key, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    print_utf8(&key, name);
    const char *earlier = json_string_value(json_object_get(describer->identity, key.str));
    if (earlier)
        av_bprintf(&text, "%s, ", earlier);
    print_utf8(&text, value);
    if (describer->status == STATUS_OK &&
        (!av_bprint_is_complete(&key) || !av_bprint_is_complete(&text) ||
         json_object_set_new(describer->identity, key.str, json_string(text.str)) < 0))
        describer->status = OUT_OF_MEMORY();
    av_bprint_finalize(&key, NULL);
    av_bprint_finalize(&text, NULL);
}

__attribute__((format(printf, 3, 4))) static void
add_printed(Describer *describer, const char *name, const char *format, ...)
{
    AVBPrint value;
    av_bprint_init(&value, 0, AV_BPRINT_SIZE_UNLIMITED);
    va_list arguments;
    va_start(arguments, format);
    av_vbprintf(&value, format, arguments);
    va_end(arguments);
    add(describer, name, value.str);
    av_bprint_finalize(&value, NULL);
}

static void add_checksum(Describer *describer, const char *name)
{
    add_printed(describer, name, CHECKSUM "%s", hasher_finish(describer->hasher).text);
}

static void hash_file(Describer *describer, const char *path, Extent extent)
{
    if (describer->status == STATUS_OK)
        describer->status = hasher_add_file(describer->hasher, path, extent);
}

/* ---- Options ---- */

typedef struct Name {
    char text[160];
} Name;

static Name name_of(const char *option, const char *place)
{
    Name name;
    snprintf(name.text, sizeof name.text, "%.80s%.70s", option, place);
    return name;
}

static void add_time(Describer *describer, Name name, int64_t time)
{
    if (time != AV_NOPTS_VALUE)
        add_printed(describer, name.text, "%.15g", (double)time / AV_TIME_BASE);
}

static void add_flag(Describer *describer, const char *name, int is_set)
{
    if (is_set)
        add(describer, name, "given");
}

static void add_file_options(Describer *describer, const FileOptions *file, const char *place)
{
    add_time(describer, name_of("-ss", place), file->start);
    add_time(describer, name_of("-t", place), file->duration);
    add_time(describer, name_of("-to", place), file->end);
    if (file->rate.num)
        add_printed(describer, name_of("-r", place).text, "%d/%d", file->rate.num, file->rate.den);
    if (file->width)
        add_printed(describer, name_of("-s", place).text, "%dx%d", file->width, file->height);
    if (file->pixel_format != AV_PIX_FMT_NONE)
        add(describer, name_of("-pix_fmt", place).text, av_get_pix_fmt_name(file->pixel_format));
    add_flag(describer, name_of("-an", place).text, file->drop_audio);
    add_flag(describer, name_of("-sn", place).text, file->drop_subtitles);
    add_flag(describer, name_of("-dn", place).text, file->drop_data);
    for (int i = 0; i < file->settings.count; i++) {
        const Setting *setting = &file->settings.items[i];
        if (strcmp(setting->name, "threads") != 0)
            add_printed(describer, name_of(name_of("-", setting->name).text, place).text, "%s%s%s",
                        setting->value, *setting->streams ? " for " : "", setting->streams);
    }
}

static void add_job_options(Describer *describer, const LongJob *self)
{
    const Job *job = self->job;
    if (job->inputs[0].file.format)
        add(describer, "-f before -i", job->inputs[0].file.format);
    add_file_options(describer, &job->inputs[0].file, " before -i");
    if (job->inputs[0].offset)
        add_time(describer, name_of("-itsoffset", ""), job->inputs[0].offset);
    add_file_options(describer, &job->outputs[0].file, "");
    add_time(describer, name_of("-segment_seconds", ""), self->segment_length);
    if (job->outputs[0].max_frames != INT64_MAX)
        add_printed(describer, "-frames", "%" PRId64, job->outputs[0].max_frames);
    add_flag(describer, "-fps_mode cfr", job->outputs[0].fps_mode == FPS_CONSTANT);
    add_flag(describer, "-fps_mode passthrough",
             job->outputs[0].fps_mode == FPS_PASSTHROUGH && job->outputs[0].file.rate.num);
    add_flag(describer, "-noautorotate", job->inputs[0].keep_rotation);
    add_flag(describer, "-copyts", job->copy_timestamps);
    add_flag(describer, "-start_at_zero", job->start_at_zero);
    add_flag(describer, "-shortest", job->outputs[0].shortest);
    add_flag(describer, "-map_metadata -1", job->outputs[0].drop_metadata);
    add_flag(describer, "-map_chapters -1", job->outputs[0].drop_chapters);
    add_flag(describer, "the file of detections", first_report_name(job) != NULL);
    if (*job->recipe)
        add(describer, "the verb", job->recipe);
    if (job->outputs[0].scaler_flags)
        add(describer, "sws_flags", job->outputs[0].scaler_flags);
    if (job->outputs[0].file.name) {
        add(describer, "the container", self->pipeline.targets->output.muxer.file->oformat->name);
        add(describer, "the encoder", self->pipeline.renditions->encoder.codec->codec->name);
    }
}

/* ---- Filters ---- */

/* A VinferPartCallback. */
static void hash_part(void *opaque, const void *data, size_t size, const char *path)
{
    Describer *describer = opaque;
    if (!data) {
        hash_file(describer, path, WHOLE_FILE);
        return;
    }
    hasher_add_number(describer->hasher, (int64_t)size);
    av_murmur3_update(describer->hasher, data, size);
}

static int add_model(Describer *describer, const ChainEntry *entry, const char *place)
{
    VinferFilter *filter;
    VinferError error;
    int status = entry_filter(entry, &filter);
    int result = VINFER_OK;
    if (status == STATUS_OK && describer->has_release_defaults)
        result = release_defaults_apply(filter, entry->name, &error);
    if (status == STATUS_OK && result >= 0)
        result = vinfer_filter_model_parts(filter, hash_part, describer, &error);
    if (result < 0)
        status = fail_with(entry->name, result, &error);
    vinfer_filter_free(&filter);
    add_checksum(describer, name_of("the model", place).text);
    return status;
}

static int is_left_out(const ChainEntry *entry, const char *option)
{
    static const char of_speed[] = "nireq,async,batch_size,memory,reuse,device_id,cache_dir,"
                                   "threads_per_operation";
    static const char told_otherwise[] = "model,backend_configs,options";
    return !strcmp(option, "threads") ||
           (is_vinfer_filter(entry->name) &&
            (av_match_name(option, of_speed) || av_match_name(option, told_otherwise)));
}

static int add_filter(Describer *describer, const ChainEntry *entry, int number)
{
    add_printed(describer, "the chain", "%s%s%s%s", entry->inputs ? entry->inputs : "", entry->name,
                entry->outputs ? entry->outputs : "", entry->separator == ';' ? ";" : "");
    char place[64];
    snprintf(place, sizeof place, " of %.32s (filter %d)", entry->name, number);
    if (is_vinfer_filter(entry->name))
        TRY(add_model(describer, entry, place));

    AVDictionary *options;
    const int status = entry_options(entry, &options);
    for (const AVDictionaryEntry *option = NULL; (option = next_option(options, option));) {
        const Name name = name_of(name_of("option ", option->key).text, place);
        if (option_names_file(option->key) && *option->value) {
            hash_file(describer, option->value, WHOLE_FILE);
            add_checksum(describer, name.text);
        } else if (!is_left_out(entry, option->key)) {
            add(describer, name.text, option->value);
        }
    }
    av_dict_free(&options);
    return status;
}

static int describe(Describer *describer, LongJob *self)
{
    const Chain *chain = &self->job->chain;
    for (int i = 0, number = 0; i < chain->count; i++)
        if (chain->entries[i].name)
            TRY(add_filter(describer, &chain->entries[i], ++number));
    add_job_options(describer, self);
    add_printed(describer, "the input", CHECKSUM "%s", self->fingerprint.whole.text);
    add_printed(describer, "the input's content", CHECKSUM "%s", self->fingerprint.sample.text);
    return describer->status;
}

int identity_describe(LongJob *self)
{
    Describer describer = {.identity = self->identity = json_object(),
                           .has_release_defaults = self->job->finishes_old_folder};
    if (!describer.identity)
        return OUT_OF_MEMORY();
    TRY(hasher_create(&describer.hasher));
    const int status = describe(&describer, self);
    av_free(describer.hasher);
    return status;
}

static int check_value(const LongJob *self, const char *name)
{
#define FIX "; run the job as it was begun, or delete that folder to start again"
    const char *then = json_string_value(json_object_get(self->manifest.identity, name));
    const char *now = json_string_value(json_object_get(self->identity, name));
    if (then && now && !strcmp(then, now))
        return STATUS_OK;
    if (av_strstart(then ? then : now, CHECKSUM, NULL))
        return FAIL("%s has changed since %s was begun" FIX, name, self->folder.path);
    return FAIL("%s has changed since %s was begun: it was %s, and is now %s" FIX, name,
                self->folder.path, then ? then : "not given", now ? now : "not given");
}

int identity_check(const LongJob *self)
{
    const char *name;
    json_t *value;
    if ((self->manifest.version == 1) != self->job->finishes_old_folder)
        return FAIL("%s changed while this run was starting; run again", self->folder.path);
    json_object_foreach(self->manifest.identity, name, value) TRY(check_value(self, name));
    json_object_foreach(self->identity, name, value) TRY(check_value(self, name));
    return STATUS_OK;
}

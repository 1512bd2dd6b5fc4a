/* vinfer detect: dnn_detect and any classifiers, to files of detections, and to a video with the
 * objects drawn or hidden. */
#include <limits.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "graph/filter_options.h"
#include "pipeline/reports.h"
#include "verbs/marks.h"
#include "verbs/side_by_side.h"
#include "verbs/verbs.h"

enum { MAX_HELD_FRAMES = 300 };

/* The detector, or one classifier. */
typedef struct DetectStage {
    const char *model, *labels;
    FilterOptions options;
} DetectStage;

typedef struct Request {
    DetectStage detector, classifiers[VINFER_MAX_ATTRIBUTES];
    int classifier_count;
    const char *confidence, *every, *classes, *margin, *hold;
    int track, draws, blurs;
    Job *job;
    SideBySide *comparison;
} Request;

static int take_output(Request *request, int *kind, const char *name)
{
    *kind = 1;
    request->job->outputs[0].file.name = name;
    return request->draws && request->blurs
               ? USAGE("--draw and --blur each write a video; run the command once for each")
               : STATUS_OK;
}

static int take_draw(void *request, const char *name)
{
    return take_output(request, &((Request *)request)->draws, name);
}

static int take_blur(void *request, const char *name)
{
    return take_output(request, &((Request *)request)->blurs, name);
}

static int take_option(void *request, const char *option)
{
    return filter_options_take(&((Request *)request)->detector.options, option);
}

/* What comes before the first --classify belongs to that one. */
static DetectStage *last_classifier(Request *request)
{
    return &request->classifiers[FFMAX(request->classifier_count - 1, 0)];
}

static int take_classifier(void *opaque, const char *model)
{
    Request *request = opaque;
    if (request->classifier_count == VINFER_MAX_ATTRIBUTES)
        return USAGE("--classify can be given %d times: a box has room for no more classes",
                     VINFER_MAX_ATTRIBUTES);
    request->classifiers[request->classifier_count++].model = model;
    return STATUS_OK;
}

static int take_classifier_labels(void *request, const char *labels)
{
    DetectStage *classifier = last_classifier(request);
    if (classifier->labels)
        return USAGE("one classifier has two label files; write each --classify-labels after its "
                     "own --classify");
    classifier->labels = labels;
    return STATUS_OK;
}

static int take_classifier_option(void *request, const char *option)
{
    return filter_options_add(&last_classifier(request)->options, "--classify-option", option);
}

static int set_if_given(Chain *chain, const char *key, const char *value)
{
    return value ? chain_set(chain, key, value) : STATUS_OK;
}

static int add_stage(Chain *chain, const char *filter, const DetectStage *stage)
{
    TRY(chain_add(chain, filter));
    TRY(chain_set(chain, "model", stage->model));
    return set_if_given(chain, "labels", stage->labels);
}

static int set_classes(Chain *chain, const char *list)
{
    char *joined = av_strireplace(list, ",", "|");
    const int status = joined ? chain_set(chain, "classes", joined) : OUT_OF_MEMORY();
    av_free(joined);
    return status;
}

/* `holds` if objects are to be hidden in the frames around their tracks too. */
static int add_detector(Chain *chain, const Request *request, int holds)
{
    TRY(add_stage(chain, "dnn_detect", &request->detector));
    TRY(set_if_given(chain, "confidence", request->confidence));
    TRY(set_if_given(chain, "every", request->every));
    TRY(set_if_given(chain, "track", request->track || request->job->mot || holds ? "1" : NULL));
    TRY(set_if_given(chain, "doubtful", holds ? "1" : NULL));
    if (request->classes)
        TRY(set_classes(chain, request->classes));
    return filter_options_set(&request->detector.options, NULL, chain);
}

/* What the detector's option will be: the last --option for it, or else `value`. */
static const char *final_value(const DetectStage *detector, const char *key_and_equals,
                               const char *value)
{
    for (int i = 0; i < detector->options.count; i++)
        av_strstart(detector->options.items[i], key_and_equals, &value);
    return value;
}

static int read_rules(HidingRules *rules, const Request *request)
{
    const DetectStage *detector = &request->detector;
    const char *confidence = final_value(detector, "confidence=", request->confidence);
    const char *every = final_value(detector, "every=", request->every);
    double least;
    int64_t hold, period;
    TRY(parse_number("--margin", request->margin ? request->margin : "0.15", 0, 10,
                     &rules->margin));
    TRY(parse_integer("--hold", request->hold ? request->hold : "10", 0, MAX_HELD_FRAMES - 50,
                      &hold));
    TRY(parse_number("--confidence", confidence ? confidence : "0.5", 0, 1, &least));
    TRY(parse_integer("--every", every ? every : "1", 1, INT_MAX, &period));
    rules->hold = (int)hold;
    rules->every = (int)period;
    rules->confidence = (float)least;
    if (hiding_reach(rules) > MAX_HELD_FRAMES)
        return USAGE("with --every %d, --blur would have to hold more than %d frames; detect more "
                     "often",
                     rules->every, MAX_HELD_FRAMES);
    return STATUS_OK;
}

static int add_classifier(Chain *chain, const DetectStage *classifier)
{
    TRY(add_stage(chain, "dnn_classify", classifier));
    return filter_options_set(&classifier->options, NULL, chain);
}

static int check_request(const Request *request)
{
    const DetectStage *detector = &request->detector, *first = request->classifiers;
    if (!request->classifier_count && (first->labels || first->options.count))
        return USAGE("--classify-%s needs --classify FILE", first->labels ? "labels" : "option");
    if (!detector->model && (!request->classifier_count || detector->labels || request->track ||
                             detector->options.count || request->confidence || request->every ||
                             request->classes || request->blurs))
        return USAGE("--model is missing; the form is: vinfer detect INPUT --model FILE");
    if (!request->blurs && (request->margin || request->hold))
        return USAGE("--%s needs --blur OUTPUT", request->margin ? "margin" : "hold");
    if (request->comparison->name && !request->draws && !request->blurs)
        return USAGE("--compare needs --draw OUTPUT or --blur OUTPUT");
    if (request->classes && !*request->classes)
        return USAGE("--classes is empty; write it as --classes person,car");
    if (request->job->mot && request->job->in_folder)
        return USAGE("--mot is for one video, not a folder; give numbered pictures as a sequence, "
                     "such as img1/%%06d.jpg");
    double confidence;
    int64_t every;
    if (request->confidence)
        TRY(parse_number("--confidence", request->confidence, 0, 1, &confidence));
    return request->every ? parse_integer("--every", request->every, 1, INT_MAX, &every)
                          : STATUS_OK;
}

static int parse(Job *job, Request *request, int argc, char **argv)
{
    const VerbOption options[] = {
        {"model", "FILE", "The detector; its type is found from its outputs",
         .value = &request->detector.model},
        {"labels", "FILE", "A label a line, or a data.yaml (default: the model's own)",
         .value = &request->detector.labels},
        {"confidence", "X", "The lowest score of a box, from 0 to 1 (default 0.5)",
         .value = &request->confidence},
        {"classes", "A,B", "Report only these labels or class numbers", .value = &request->classes},
        {"option", "KEY=VALUE", "Any option of `vinfer -h filter=dnn_detect`", .take = take_option},
        {"classify", "FILE", "Classify each box, up to four times; whole frames without --model",
         .take = take_classifier},
        {"classify-labels", "FILE", "Labels for the --classify before it",
         .take = take_classifier_labels},
        {"classify-option", "K=V", "Any option of dnn_classify, for the --classify before it",
         .take = take_classifier_option},
        {"every", "N", "Detect in every Nth frame, and move the boxes on in between",
         .value = &request->every},
        {"track", NULL, "Give each object an id that it keeps", .flag = &request->track},
        {"json", "FILE", "Write the JSON Lines here; - is standard output",
         .value = &job->detections},
        {"csv", "FILE", "Write a row for each object", .value = &job->csv},
        {"mot", "FILE", "Write tracks in MOTChallenge's text format", .value = &job->mot},
        {"draw", "OUTPUT", "Write the video or picture with boxes, shapes and labels",
         .take = take_draw},
        {"blur", "OUTPUT", "Write it with every object hidden; one that is never found is not",
         .take = take_blur},
        {"margin", "X", "Hide this share of the box more on each side (default 0.15)",
         .value = &request->margin},
        {"hold", "N", "Hide a track's gaps, and N frames before and after (default 10)",
         .value = &request->hold},
        COMPARE_OPTION(request->comparison),
        RESUME_OPTION(job),
        {0},
    };
    const VerbSyntax syntax = {
        .usage = "INPUT --model FILE [options]",
        .description =
            "Finds objects in a video or picture. Unless a file to write is given, it\n"
            "prints a line of JSON for each frame, with boxes as [x, y, width, height].\n",
        .examples =
            "  vinfer detect street.mp4 --model yolo11n.onnx\n"
            "  vinfer detect street.mp4 --model yolo11n.onnx --track --draw boxes.mp4\n"
            "  vinfer detect street.mp4 --model yolo11n.onnx --classes car,bus --csv cars.csv\n"
            "  vinfer detect street.mp4 --model yunet.onnx --blur public.mp4\n"
            "  vinfer detect talk.mp4 --model face.xml --labels face.txt --json faces.jsonl \\\n"
            "      --classify emotions.xml --classify-labels emotions.txt\n"
            "  vinfer detect -f v4l2 -i /dev/video0 --model yunet.onnx --every 3\n",
        .options = options,
        .opaque = request,
        .operands = {{"INPUT", &job->inputs[0].file.name}},
        .job = job,
    };
    TRY(verb_parse(&syntax, argc, argv));
    return check_request(request);
}

static int run(Job *job, SideBySide *comparison, int argc, char **argv)
{
    Request request = {.job = job, .comparison = comparison};
    TRY(parse(job, &request, argc, argv));
    TRY(side_by_side_begin(comparison, job));
    Blurring blurring = {0};
    if (request.blurs)
        TRY(read_rules(&blurring.rules, &request));
    if (request.detector.model)
        TRY(add_detector(&job->chain, &request, blurring.rules.hold));
    for (int i = 0; i < request.classifier_count; i++)
        TRY(add_classifier(&job->chain, &request.classifiers[i]));

    Drawing drawing = {0};
    if (request.draws)
        TRY(draw_boxes_in(job, &drawing));
    else if (request.blurs)
        TRY(blur_objects_in(job, &blurring));
    else if (!first_report_name(job))
        job->detections = "-";
    TRY(side_by_side_end(comparison));
    job->outputs[0].tune_encoder = job->outputs[0].literal_names = 1;
    snprintf(job->recipe, sizeof job->recipe, "detect");
    if (request.blurs)
        av_strlcatf(job->recipe, sizeof job->recipe, " --blur --margin %g --hold %d",
                    blurring.rules.margin, blurring.rules.hold);
    return job_run(job);
}

int verb_detect(int argc, char **argv)
{
    Job job;
    job_init(&job);
    SideBySide comparison = {0};
    const int status = run(&job, &comparison, argc, argv);
    side_by_side_free(&comparison);
    job_free(&job);
    return status;
}

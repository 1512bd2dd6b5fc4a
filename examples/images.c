/* images FILTER OPTIONS WIDTH HEIGHT < in.rgb > out.raw: raw RGB through any picture filter, with
 * no header of FFmpeg's. For example: images sr model=fast 640 360 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vinfer/vinfer.h>

/* Writes every result that is ready. RGB comes out as rgb24, or as rgba with a matte. */
static int write_ready(VinferFilter *filter, int pixel_bytes, VinferError *error)
{
    VinferImage result;
    int status;
    while ((status = vinfer_filter_receive_image(filter, &result, error)) == VINFER_OK) {
        for (int y = 0; y < result.height; y++)
            (void)fwrite(result.planes[0] + y * result.strides[0], pixel_bytes, result.width,
                         stdout);
        vinfer_image_release(&result);
    }
    return status == VINFER_AGAIN || status == VINFER_EOF ? VINFER_OK : status;
}

static int run(VinferFilter *filter, VinferImage *image, VinferError *error)
{
    const VinferOutput *output;
    int status = vinfer_filter_configure(filter, image, &output, error);
    if (status < 0)
        return status;
    (void)fprintf(stderr, "%dx%d %s\n", output->width, output->height, output->format);
    const int pixel_bytes = strcmp(output->format, "rgba") ? 3 : 4;

    /* With no `release`, the filter copies the image, so its buffer can be filled again at once. */
    for (; status >= 0 && fread(image->planes[0], image->strides[0] * image->height, 1, stdin);
         image->pts++) {
        while ((status = vinfer_filter_send_image(filter, image, error)) == VINFER_AGAIN)
            if ((status = write_ready(filter, pixel_bytes, error)) < 0)
                break;
    }
    if (status >= 0)
        status = vinfer_filter_send_image(filter, NULL, error);
    return status < 0 ? status : write_ready(filter, pixel_bytes, error);
}

int main(int argc, char **argv)
{
    const int width = argc == 5 ? (int)strtol(argv[3], NULL, 10) : 0;
    const int height = argc == 5 ? (int)strtol(argv[4], NULL, 10) : 0;
    if (width < 1 || height < 1) {
        (void)fprintf(stderr, "usage: images FILTER OPTIONS WIDTH HEIGHT < in.rgb > out.raw\n");
        return 2;
    }
    VinferImage image = {.width = width,
                         .height = height,
                         .format = "rgb24",
                         .planes = {calloc((size_t)width * height, 3)},
                         .strides = {3 * (ptrdiff_t)width},
                         .time_num = 1,
                         .time_den = 25};
    VinferFilter *filter = NULL;
    VinferError error = {"out of memory"};
    int status =
        image.planes[0] ? vinfer_filter_create(&filter, argv[1], &error) : VINFER_ERROR_MEMORY;
    if (status >= 0)
        status = vinfer_filter_parse(filter, argv[2], &error);
    if (status >= 0)
        status = vinfer_filter_open(filter, &error);
    if (status >= 0)
        status = run(filter, &image, &error);
    if (status < 0)
        (void)fprintf(stderr, "%s\n", error.message);
    vinfer_filter_free(&filter);
    free(image.planes[0]);
    return status < 0;
}

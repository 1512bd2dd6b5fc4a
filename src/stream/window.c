#include "stream/window.h"

#include <string.h>

bool window_is_ready(const Window *window)
{
    return window->count - window->current > (window->ended ? 0 : window->after);
}

void window_push(Window *window, Moment moment)
{
    window->moments[window->count++] = moment;
}

const Moment *window_at(const Window *window, int offset)
{
    const Moment *moments = window->moments;
    int at = window->current;
    for (; offset < 0 && at > 0 && !moments[at].starts_shot; offset++)
        at--;
    for (; offset > 0 && at + 1 < window->count && !moments[at + 1].starts_shot; offset--)
        at++;
    return &moments[at];
}

const Moment *window_next(const Window *window)
{
    return window->current + 1 < window->count ? &window->moments[window->current + 1] : NULL;
}

void window_advance(Window *window)
{
    if (window->current < window->before) {
        window->current++;
        return;
    }
    moment_free(&window->moments[0]);
    memmove(window->moments, window->moments + 1, --window->count * sizeof *window->moments);
}

void window_clear(Window *window)
{
    while (window->count)
        moment_free(&window->moments[--window->count]);
    window->current = 0;
    window->ended = false;
}

void moment_free(Moment *moment)
{
    av_frame_free(&moment->frame);
    av_buffer_unref(&moment->prepared);
}

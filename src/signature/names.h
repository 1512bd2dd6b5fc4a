/* What the names of a model's tensors hint at. Exporters agree on few conventions, so a name only
 * chooses among the readings that the shapes allow. */
#pragma once

#include <stdbool.h>

/* Whether one of the words in `name` is among `words`, which spaces separate. Case does not count,
 * and digits and punctuation end a word. */
bool name_has_word(const char *name, const char *words);

/* Whether the two are the same but for their digits, as img0 and img1 are. */
bool names_differ_by_number(const char *a, const char *b);

/* Whether the two name one thing on its way in and out, as r1i and r1o, or h and next_h do. */
bool names_pair_as_state(const char *input, const char *output);

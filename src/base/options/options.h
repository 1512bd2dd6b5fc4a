/* The values of an option group: defaults, typed parsing and checking, all from its table. */
#pragma once

#include <stdbool.h>
#include <vinfer/vinfer.h>

/* Allocates a group's settings, with every default in place. A NULL group has none. */
int settings_create(void **settings, const VinferOptionGroup *group, VinferError *error);
void settings_free(void **settings, const VinferOptionGroup *group);

/* NULL if the group, which may be NULL, has no such option. */
const VinferOption *option_find(const VinferOptionGroup *group, const char *name);

/* A failure leaves the old value. Empty text unsets a string or binary option. */
int option_set(const VinferOption *option, void *settings, const char *text, VinferError *error);
int option_set_binary(const VinferOption *option, void *settings, const void *data, size_t size,
                      VinferError *error);

/* Replaces *binary, which is empty or came from here, with a copy of the data. */
int binary_copy(VinferBinary *binary, const void *data, size_t size, VinferError *error);
void binary_free(VinferBinary *binary);

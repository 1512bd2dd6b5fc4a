/* An XML document as a tree. */
#pragma once

#include "model/source.h"

typedef struct Xml Xml;

struct Xml {
    const char *name;
    const char **attributes; /* names and values in turn, then NULL */
    char text[24];           /* the start of its text, without white space: enough for a number */
    Xml *parent, *first_child, *last_child, *next;
};

/* The tree belongs to the model. Entity declarations are refused. */
int xml_parse(Model *model, VinferBinary data, Xml **root);

const char *xml_attribute(const Xml *element, const char *name, const char *otherwise);

/* The first child, or the next sibling, of a name. NULL has no children. */
const Xml *xml_child(const Xml *parent, const char *name);
const Xml *xml_next(const Xml *element);

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared
#define FOR_EACH_CHILD(child, parent, name) \
    for (const Xml *child = xml_child(parent, name); child; child = xml_next(child))
// NOLINTEND(bugprone-macro-parentheses)

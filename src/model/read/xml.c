#include "model/read/xml.h"

#include <string.h>

#include <expat.h>

typedef struct Parser {
    Model *model;
    XML_Parser expat;
    Xml *current;
    int depth, status;
} Parser;

static void stop(Parser *parser, int status)
{
    parser->status = status;
    XML_StopParser(parser->expat, XML_FALSE);
}

static int add_element(Parser *parser, const char *name, const char **attributes)
{
    Arena *arena = &parser->model->arena;
    if (++parser->depth > MAX_NESTING)
        return source_past_limit(parser->model, MAX_NESTING, "levels of nesting");
    size_t count = 0;
    while (attributes[count])
        count++;
    Xml *element, *parent = parser->current;
    ARENA_NEW(arena, element, 1);
    ARENA_NEW(arena, element->attributes, count + 1);
    ARENA_CHECK(arena, element->name = arena_string(arena, name, strlen(name)));
    for (size_t i = 0; i < count; i++)
        ARENA_CHECK(arena, element->attributes[i] =
                               arena_string(arena, attributes[i], strlen(attributes[i])));
    element->parent = parent;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
    parser->current = parent->last_child = element;
    return VINFER_OK;
}

static void on_start(void *opaque, const char *name, const char **attributes)
{
    const int status = add_element(opaque, name, attributes);
    if (status < 0)
        stop(opaque, status);
}

static void on_end(void *opaque, const char *name)
{
    Parser *parser = opaque;
    (void)name;
    if (parser->status < 0) /* expat still ends an empty element whose start failed */
        return;
    parser->current = parser->current->parent;
    parser->depth--;
}

static void on_text(void *opaque, const char *text, int length)
{
    Xml *element = ((Parser *)opaque)->current;
    size_t used = strlen(element->text);
    for (int i = 0; i < length && used + 1 < sizeof element->text; i++)
        if ((unsigned char)text[i] > ' ')
            element->text[used++] = text[i];
}

static void on_doctype(void *opaque, const char *name, const char *system, const char *public_id,
                       int has_declarations)
{
    Parser *parser = opaque;
    (void)name, (void)system, (void)public_id;
    if (has_declarations)
        stop(parser, DAMAGED(parser->model, "damaged XML: a model has no DOCTYPE declarations"));
}

int xml_parse(Model *model, VinferBinary data, Xml **root)
{
    Xml document = {0};
    Parser parser = {.model = model, .expat = XML_ParserCreate(NULL), .current = &document};
    if (!parser.expat)
        return OUT_OF_MEMORY(model->arena.error);
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetCharacterDataHandler(parser.expat, on_text);
    XML_SetStartDoctypeDeclHandler(parser.expat, on_doctype);

    if (!XML_Parse(parser.expat, (const char *)data.data, (int)data.size, XML_TRUE) &&
        parser.status == VINFER_OK) {
        const enum XML_Error cause = XML_GetErrorCode(parser.expat);
        parser.status = cause == XML_ERROR_NO_MEMORY
                            ? OUT_OF_MEMORY(model->arena.error)
                            : DAMAGED(model, "damaged XML at line %lu: %s",
                                      (unsigned long)XML_GetCurrentLineNumber(parser.expat),
                                      XML_ErrorString(cause));
    }
    XML_ParserFree(parser.expat);
    *root = document.first_child;
    if (*root)
        (*root)->parent = NULL;
    return parser.status;
}

const char *xml_attribute(const Xml *element, const char *name, const char *otherwise)
{
    for (int i = 0; element && element->attributes[i]; i += 2)
        if (!strcmp(element->attributes[i], name))
            return element->attributes[i + 1];
    return otherwise;
}

static const Xml *first_named(const Xml *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0)
        element = element->next;
    return element;
}

const Xml *xml_child(const Xml *parent, const char *name)
{
    return parent ? first_named(parent->first_child, name) : NULL;
}

const Xml *xml_next(const Xml *element)
{
    return first_named(element->next, element->name);
}

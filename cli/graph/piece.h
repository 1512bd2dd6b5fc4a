/* The inside of a mesh: its pieces (see wiring.h), and the joints between them. */
#pragma once

#include "graph/frame_list.h"
#include "graph/mesh.h"
#include "graph/runner.h"
#include "media/conform.h"

typedef struct MeshPiece MeshPiece;

/* A wire that leaves or enters a piece. */
typedef struct Joint {
    Mesh *mesh;
    int wire;
    MeshPiece *from, *to; /* NULL at the mesh's inputs and outputs */
    AVFrame *like;        /* describes its frames, once that is known */
    AVRational rate;
    FrameList early;           /* until `to` has started */
    int has_ended, is_spurned; /* `from` has no more; `to` wants no more */

    /* Where `from` is libavfilter's. */
    AVFilterContext *sink;
    int64_t last_pts;
    uint8_t *upstream; /* see wiring_find_upstream */
    /* Where `to` is. */
    AVFilterContext *source;
    int64_t end;       /* of the last frame */
    int64_t last_turn; /* of the piece's, at which it last had a frame */
    Conformer conformer;
    int told_of_size;
} Joint;

typedef struct PieceClass {
    /* Once every input has its `like`: describes the outputs, where it can. */
    int (*start)(MeshPiece *piece);
    int (*send)(MeshPiece *piece, Joint *input, AVFrame *frame); /* NULL ends the input */
    /* Moves `output` on, or sets *needed to the input that is holding it up. */
    int (*pull)(MeshPiece *piece, Joint *output, Joint **needed);
} PieceClass;

struct MeshPiece {
    const PieceClass *class;
    Mesh *mesh;
    int first; /* entry */
    Joint **inputs, **outputs;
    int input_count, output_count;
    int has_started;
    AVFrame *frame;

    /* For a row of own entries. */
    Chain row; /* its strings are borrowed */
    ChainRunner runner;
    /* For libavfilter's. */
    AVFilterGraph *filters;
    int64_t turns;
    int idle_pulls;
};

struct Mesh {
    Wiring wiring;
    const StageContext *context;
    MeshSink sink;
    void *opaque;
    Joint *joints; /* for each wire; those inside a piece are not used */
    MeshPiece *pieces;
    int piece_count;
    char name[200]; /* for messages: its text, or the start of that */
};

/* A piece's ways to pass things on, in mesh.c. The first leaves the frame empty. */
int joint_send(Joint *joint, AVFrame *frame, AVRational rate);
int joint_end(Joint *joint);
int joint_describe(Joint *joint, const AVFrame *like, AVRational rate);
void joint_spurn(Joint *joint);

static inline int joint_is_live(const Joint *joint)
{
    return !joint->has_ended && !joint->is_spurned;
}

/* In row_piece.c and graph_piece.c. */
int row_piece_create(MeshPiece *piece);
extern const PieceClass graph_piece_class;

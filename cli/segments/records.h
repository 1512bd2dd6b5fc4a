/* A segment's file: a row of records, then a checksum of them, the manifest and the segment's
 * number. A record is a kind, of four letters; a size, of 32 bits, little-endian; and its bytes. */
#pragma once

#include <libavutil/macros.h>

#include "files/destination.h"
#include "segments/folder.h"

typedef enum RecordKind {
    RECORD_END = 0,                                 /* not stored: there are no more */
    RECORD_VIDEO = MKTAG('v', 'i', 'd', 'e'),       /* JSON: what the encoder makes */
    RECORD_HEADERS = MKTAG('h', 'e', 'a', 'd'),     /* the encoder's extradata */
    RECORD_STREAM_SIDE = MKTAG('s', 's', 'i', 'd'), /* side data: a name, a zero and the bytes */
    RECORD_TIMES = MKTAG('t', 'i', 'm', 'e'),       /* starts a packet: pts, dts, duration, flags */
    RECORD_PACKET_SIDE = MKTAG('p', 's', 'i', 'd'),
    RECORD_PACKET = MKTAG('p', 'a', 'c', 'k'), /* ends a packet: its data */
    RECORD_LINE = MKTAG('l', 'i', 'n', 'e'),   /* a frame's detections */
    RECORD_RUN = MKTAG('r', 'u', 'n', ' '), /* its id, and its lead in frames: see track_links.h */
    RECORD_LEAD_LINE = MKTAG('l', 'e', 'a', 'd'), /* the detections of a frame before the segment */
    RECORD_DAMAGE = MKTAG('d', 'a', 'm', 'a'),    /* how many faults the input had */
    RECORD_DECISIONS = MKTAG('d', 'e', 'c', 'i'), /* JSON: see decisions.h */
} RecordKind;

/* Zeroed, it is closed. */
typedef struct RecordWriter {
    Destination file;
    Hasher *hasher;
} RecordWriter;

int records_create(RecordWriter *writer, const Folder *folder, const Manifest *manifest, int index);

/* `name` may be NULL; if not, it goes before the data, with its zero. */
int records_add(RecordWriter *writer, RecordKind kind, const char *name, const void *data,
                size_t size);
/* Each takes 64 bits, little-endian. */
int records_add_numbers(RecordWriter *writer, RecordKind kind, const int64_t *numbers, int count);

/* Syncs the file and gives it its name. */
int records_commit(RecordWriter *writer);
void records_close_writer(RecordWriter *writer);

/* Whether a segment is there, whole and of this job. Tells of one that is there and is not. */
int records_verify(const Folder *folder, const Manifest *manifest, int index, int *is_sound);

/* Zeroed, it is closed. */
typedef struct RecordReader {
    Path path;
    AVIOContext *io;
    int64_t next, end; /* where the next record starts, and where the last one ends */
    RecordKind kind;   /* of the current record */
    int size;
} RecordReader;

int records_open(RecordReader *reader, const Folder *folder, int index);

/* Moves to the next record, whether or not this one was read. */
int records_next(RecordReader *reader);

/* These read the current record. The buffer has FFmpeg's padding of zeros after `size` bytes. */
int records_read(RecordReader *reader, AVBufferRef **data);
int records_read_numbers(RecordReader *reader, int64_t *numbers, int count);

/* Reports a record that makes no sense. */
int records_fail(const RecordReader *reader);

void records_close_reader(RecordReader *reader);

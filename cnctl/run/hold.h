/* Output that --quiet holds back, on disk, until it is known whether the job failed. */
#ifndef CNCTL_RUN_HOLD_H
#define CNCTL_RUN_HOLD_H

#include <sys/types.h>

#include "lib/buf.h"

#define HOLD_MAX_PIECE 65536

/* Set `fd` to -1, and zero the rest. */
struct hold {
	int fd; /* of a file with no name */
	off_t size;
};

typedef void hold_reader(void *context, int stream, struct cn_span bytes);

/* False if the piece could not be kept; those before it still are. */
bool hold_add(struct hold *hold, int stream, struct cn_span bytes);

/* Hands back every piece in order, unless `reader` is NULL, and frees the room. */
void hold_release(struct hold *hold, hold_reader *reader, void *context);

#endif

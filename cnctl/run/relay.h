/*
 * The relay: a process beside the job that passes its output on and keeps the end of
 * it. Being apart from the wrapper, it goes on for as long as anything writes, even
 * if the wrapper is killed. Being in the wrapper's process group, it also bears
 * witness to which signals were sent to the whole group.
 */
#ifndef CNCTL_RUN_RELAY_H
#define CNCTL_RUN_RELAY_H

#include <sys/types.h>

#include "lib/buf.h"

#define RELAY_STREAMS 2 /* standard output, and standard error */
#define RELAY_TAIL 8192

/* The signal that the relay answers by reporting it. */
#define RELAY_PING SIGURG

/* What the wrapper tells it, and it answers once it has acted. */
enum relay_order {
	RELAY_CATCH_UP = 'c', /* pass on, or hold, all that has been written so far */
	RELAY_RELEASE = 'r',  /* hold nothing any longer */
	RELAY_DISCARD = 'd',  /* drop what is held, and whatever else comes */
};

/* In memory that both processes share. */
struct relay_record {
	uint64_t total;
	char tail[RELAY_TAIL]; /* a ring */
	int error;	       /* of a write that lost output */
};

struct relay {
	pid_t pid;		   /* -1 if it could not be started */
	int inlets[RELAY_STREAMS]; /* for the job to write to; -1 if not captured */
	int control;
	int signals; /* gives a struct caught for each signal that it gets */
	const struct relay_record *record;
};

/* Starts it, with signals held. On false the job must do without; see errno. */
bool relay_start(
    struct relay *relay, const bool captured[RELAY_STREAMS], bool quiet, char **argv);

/* Closes the wrapper's copies of the inlets. */
void relay_close_inlets(struct relay *relay);

/* Gives an order; `control` turns readable once it has been carried out. */
bool relay_order(const struct relay *relay, enum relay_order order);

/* Appends the end of the output, from the start of a character. */
void relay_put_tail(const struct relay *relay, struct cn_buf *out);

/* Lets it go. It is waited for unless something still writes to it. */
void relay_dismiss(struct relay *relay, bool is_done);

/* The answers. */
#define RELAY_DONE '.'	  /* and every stream has ended */
#define RELAY_GOES_ON '+' /* something still holds a stream open */

/* The relay's own side, in relay_loop.c. */
struct relay_plan {
	int outlets[RELAY_STREAMS];
	int control;
	int signals;
	bool quiet;
	struct relay_record *record;
};

_Noreturn void relay_loop(const struct relay_plan *plan);

#endif

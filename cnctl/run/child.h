/* Starting the job, and staying with it until it ends. */
#ifndef CNCTL_RUN_CHILD_H
#define CNCTL_RUN_CHILD_H

#include <sys/resource.h>

#include "cnctl/run/relay.h"

/* Set the first three, and zero the rest. */
struct child {
	char **words;
	struct relay *relay;
	int64_t
	    timeout_ms; /* 0 for none; else the job gets a process group of its own */

	pid_t pid;
	int signals;
	int terminal; /* the controlling one, if the job has its own group; or -1 */
	int64_t began;
	int64_t began_us; /* on the monotonic clock */

	/* The outcome. */
	int start_error; /* why it could not be started, or 0 */
	int status;	 /* as from wait(2) */
	bool timed_out;
	double duration;
	struct rusage usage;
};

/* Runs the job to its end, passing signals on. Signals must be held already. */
void child_run(struct child *child);

/* Why some of its standard output could not be passed on, as an errno; or 0. */
int child_lost_output(const struct child *child);

/* What to exit with, unless a signal ended it. */
int child_exit_code(const struct child *child);

/*
 * Gives the relay an order, and returns its answer; 0 if a signal came first or
 * `patience_ms`, unless that is negative, ran out. After a 0, an order of 0 waits on.
 */
int child_ask_relay(const struct child *child, int order, int patience_ms);

#endif

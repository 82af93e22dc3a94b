/* The two sightings of a run: its start and its result. Neither can fail the job. */
#ifndef CNCTL_RUN_TALE_H
#define CNCTL_RUN_TALE_H

#include "cnctl/compose.h"
#include "cnctl/run/child.h"

/* Set the first three, and zero the rest. */
struct tale {
	struct cnctl *ctl;
	struct cn_report report;
	struct cn_expectation expectation;
	char id[CN_UNIQUE_SIZE];
	bool is_told; /* false if it cannot be reported at all */
};

/* Reports the start, and sets the variables that the job's own reports inherit. */
void tale_begin(struct tale *tale);

/* Does this count as a failure, whatever the exit status? */
bool tale_is_failure(const struct tale *tale, const struct child *child);

void tale_end(struct tale *tale, const struct child *child);

#endif

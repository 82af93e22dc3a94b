/*
 * The wrapper's signals. They are caught and read from a pipe, and the job gets them
 * set up just as the wrapper found them.
 */
#ifndef CNCTL_RUN_SIGNALS_H
#define CNCTL_RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

struct caught {
	int number;
	bool from_kernel;
};

/* Makes signals wait. `ignored_by_us` were not ignored when cnctl started. */
void signals_hold(const sigset_t *ignored_by_us);

/*
 * Starts catching those that are meant for the job, and `own`, and lets them come.
 * Each is written to `fd`, which must not block, as a struct caught.
 */
void signals_catch(int fd, int own);

/* In the job's process: undoes all of that, and what cnctl did before. */
void signals_restore(void);

/* Takes a signal from the pipe; false if there is none. */
bool signals_next(int fd, struct caught *caught);

/* Ends this process by that signal, leaving no core of its own. */
_Noreturn void signals_die(int number);

#endif

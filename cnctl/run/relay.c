/* The wrapper's side of the relay. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnctl/run/relay.h"
#include "lib/os/process.h"

static void
close_end(int *fd)
{
	if (*fd != -1)
		close(*fd);
	*fd = -1;
}

static bool
make_pipe(int *reading, int *writing, int flags)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | flags) == -1)
		return false;
	*reading = ends[0];
	*writing = ends[1];
	return true;
}

/* Under 2>&1 both streams share one pipe, which is all that keeps them in order. */
static bool
streams_are_one(void)
{
	struct stat output;
	struct stat error;

	return fstat(STDOUT_FILENO, &output) == 0 &&
	    fstat(STDERR_FILENO, &error) == 0 && output.st_dev == error.st_dev &&
	    output.st_ino == error.st_ino;
}

static bool
lay_pipes(struct relay *relay, struct relay_plan *plan, const bool *captured)
{
	int control[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == -1)
		return false;
	relay->control = control[0];
	plan->control = control[1];
	if (!make_pipe(&relay->signals, &plan->signals, O_NONBLOCK) ||
	    (captured[0] && !make_pipe(&plan->outlets[0], &relay->inlets[0], 0)))
		return false;
	if (!captured[1])
		return true;
	if (!captured[0] || !streams_are_one())
		return make_pipe(&plan->outlets[1], &relay->inlets[1], 0);
	relay->inlets[1] = fcntl(relay->inlets[0], F_DUPFD_CLOEXEC, 0);
	return relay->inlets[1] != -1;
}

bool
relay_start(
    struct relay *relay, const bool captured[RELAY_STREAMS], bool quiet, char **argv)
{
	struct relay_plan plan = { { -1, -1 }, -1, -1, quiet,
		mmap(NULL, sizeof(*plan.record), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0) };

	*relay = (struct relay){ -1, { -1, -1 }, -1, -1, NULL };
	if (plan.record != MAP_FAILED && lay_pipes(relay, &plan, captured))
		relay->pid = fork();
	if (relay->pid == 0) {
		/* "pkill cnctl" must not look like a signal to the whole group. */
		cn_process_rename(argv, "relay");
		relay_loop(&plan);
	}

	int error = errno;
	close_end(&plan.outlets[0]);
	close_end(&plan.outlets[1]);
	close_end(&plan.control);
	close_end(&plan.signals);
	if (relay->pid != -1) {
		relay->record = plan.record;
		return true;
	}
	relay_close_inlets(relay);
	relay_dismiss(relay, false);
	errno = error;
	return false;
}

void
relay_close_inlets(struct relay *relay)
{
	close_end(&relay->inlets[0]);
	close_end(&relay->inlets[1]);
}

bool
relay_order(const struct relay *relay, enum relay_order order)
{
	char byte = (char)order;

	return send(relay->control, &byte, 1, MSG_NOSIGNAL) == 1;
}

void
relay_put_tail(const struct relay *relay, struct cn_buf *out)
{
	if (relay->record == NULL)
		return;

	const char *ring = relay->record->tail;
	uint64_t end = relay->record->total;
	uint64_t at = end > RELAY_TAIL ? end - RELAY_TAIL : 0;
	for (int i = 0; i < 3 && at > 0 && (ring[at % RELAY_TAIL] & 0xc0) == 0x80; i++)
		at++;
	for (; at < end; at++)
		cn_buf_putc(out, ring[at % RELAY_TAIL]);
}

void
relay_dismiss(struct relay *relay, bool is_done)
{
	close_end(&relay->control);
	close_end(&relay->signals);

	/* Where no init reaps orphans, each run would leave a zombie. */
	if (is_done && relay->pid != -1)
		(void)waitpid(relay->pid, NULL, 0);
	relay->pid = -1;
}

#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cnctl/run/child.h"
#include "cnctl/run/signals.h"
#include "lib/duration.h"
#include "lib/instant.h"
#include "lib/link.h"

/* From TERM to KILL; and for what is left of the group once the job itself has gone. */
#define KILL_AFTER_MS (5 * CN_SECOND)
#define STRAGGLERS_MS (2 * CN_SECOND)
#define STRAGGLER_POLL_MS 10

/* A service manager signals a group one by one. And a relay may have been stopped. */
#define SPREAD_MS 10
#define WITNESS_MS 1000

/* As timeout(1) and the shell have them. */
#define EXIT_TIMED_OUT 124
#define EXIT_OUTPUT_LOST 125
#define EXIT_CANNOT_START 126
#define EXIT_NOT_FOUND 127

static int64_t
monotonic_us(void)
{
	struct timespec now = { 0 };

	/* POSIX requires this clock. */
	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Where the terminal is not ours to give, the job goes without, as we would. */
static void
pass_terminal(const struct child *child, pid_t from, pid_t to)
{
	if (child->terminal != -1 && tcgetpgrp(child->terminal) == from)
		(void)tcsetpgrp(child->terminal, to);
}

static _Noreturn void
become_job(const struct child *child, int error_pipe)
{
	pid_t our_group = getpgrp();
	bool ready = true;

	if (child->timeout_ms > 0 && setpgid(0, 0) == 0)
		pass_terminal(child, our_group, getpid());
	for (int stream = 0; stream < RELAY_STREAMS; stream++) {
		int inlet = child->relay->inlets[stream];

		ready =
		    ready && (inlet == -1 || dup2(inlet, STDOUT_FILENO + stream) != -1);
	}
	signals_restore();
	if (ready)
		execvp(child->words[0], child->words);

	int error = errno;
	_exit(write(error_pipe, &error, sizeof(error)) == -1 ? EXIT_CANNOT_START : 0);
}

/* Returns once the job has been executed, or has failed to be. */
static void
start(struct child *child)
{
	int errors[2];

	child->pid = -1;
	if (pipe2(errors, O_CLOEXEC) == -1) {
		child->start_error = errno;
		return;
	}
	child->pid = fork();
	if (child->pid == 0)
		become_job(child, errors[1]);
	if (child->pid == -1)
		child->start_error = errno;
	close(errors[1]);
	if (child->pid != -1 &&
	    read(errors[0], &child->start_error, sizeof(child->start_error)) <= 0)
		child->start_error = 0;
	close(errors[0]);
}

/* The job's neighbours in a pipeline must see it close these, when it does. */
static void
let_go_of_streams(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (nothing == -1)
		return;
	(void)dup2(nothing, STDIN_FILENO);
	(void)dup2(nothing, STDOUT_FILENO);
	close(nothing);
}

static int
time_left(int64_t deadline)
{
	int64_t left = deadline - cn_monotonic();

	return left < 0 ? 0 : left > CN_HOUR ? CN_HOUR : (int)left;
}

/* Adds to `seen` the signals that the relay has had. It answers a ping after those. */
static void
hear_witness(const struct relay *relay, sigset_t *seen)
{
	struct pollfd answer = { .fd = relay->signals, .events = POLLIN };
	int64_t deadline = cn_monotonic() + WITNESS_MS;
	struct caught caught;

	if (relay->pid == -1 || cn_link_pause(cn_monotonic() + SPREAD_MS, -1) == -1 ||
	    kill(relay->pid, RELAY_PING) == -1)
		return;
	while (time_left(deadline) > 0 && !(answer.revents & POLLHUP)) {
		if (poll(&answer, 1, time_left(deadline)) == -1 && errno != EINTR)
			return;
		while (signals_next(relay->signals, &caught)) {
			if (caught.number == RELAY_PING)
				return;
			sigaddset(seen, caught.number);
		}
	}
}

/* A signal to our whole group, or from a key, has reached the job already. */
static void
pass_signals_on(const struct child *child)
{
	bool apart = getpgid(child->pid) != getpgrp();
	struct caught caught;
	sigset_t seen;

	sigemptyset(&seen);
	while (signals_next(child->signals, &caught)) {
		int number = caught.number;
		bool typed =
		    caught.from_kernel && (number == SIGINT || number == SIGQUIT);

		if (number == SIGCHLD)
			continue;
		if (!apart && sigismember(&seen, number) == 0)
			hear_witness(child->relay, &seen);
		if (apart || !(typed || sigismember(&seen, number) == 1))
			(void)kill(
			    child->timeout_ms > 0 ? -child->pid : child->pid, number);
	}
}

/* Ctrl-Z has stopped only the job's group, and the shell is waiting for ours. */
static void
stop_along(const struct child *child, int number)
{
	if (child->terminal == -1 || number == SIGSTOP)
		return;

	/*
	 * If it stopped for want of a terminal that we have by now, just hand it over.
	 */
	if (number == SIGTSTP || tcgetpgrp(child->terminal) != getpgrp()) {
		pass_terminal(child, child->pid, getpgrp());
		(void)kill(0, SIGTSTP);
	}
	pass_terminal(child, getpgrp(), child->pid);
	(void)kill(-child->pid, SIGCONT);
}

/* Returns when to look again. */
static int64_t
enforce_timeout(struct child *child)
{
	(void)kill(-child->pid, child->timed_out ? SIGKILL : SIGTERM);
	(void)kill(-child->pid, SIGCONT);
	child->timed_out = true;
	return cn_monotonic() + KILL_AFTER_MS;
}

static void
end_stragglers(const struct child *child, int64_t deadline)
{
	int64_t latest = cn_monotonic() + STRAGGLERS_MS;

	while (kill(-child->pid, 0) == 0) {
		if (cn_monotonic() >= deadline || cn_monotonic() >= latest) {
			(void)kill(-child->pid, SIGKILL);
			return;
		}
		(void)cn_link_pause(cn_monotonic() + STRAGGLER_POLL_MS, -1);
	}
}

static void
stay(struct child *child)
{
	struct pollfd signalled = { .fd = child->signals, .events = POLLIN };
	int64_t deadline =
	    child->timeout_ms > 0 ? cn_monotonic() + child->timeout_ms : INT64_MAX;
	pid_t found;

	while ((found = wait4(child->pid, &child->status, WNOHANG | WUNTRACED,
		    &child->usage)) == 0 ||
	    (found > 0 && WIFSTOPPED(child->status))) {
		if (found > 0)
			stop_along(child, WSTOPSIG(child->status));
		else if (cn_monotonic() >= deadline)
			deadline = enforce_timeout(child);
		else if (poll(&signalled, 1, time_left(deadline)) > 0)
			pass_signals_on(child);
	}
	if (found == -1)
		child->start_error = errno;
	child->duration = (double)(monotonic_us() - child->began_us) / 1000;
	if (child->timed_out)
		end_stragglers(child, deadline);
	pass_terminal(child, child->pid, getpgrp());
}

void
child_run(struct child *child)
{
	int signals[2];

	child->signals = child->terminal = -1;
	if (pipe2(signals, O_CLOEXEC | O_NONBLOCK) == -1) {
		child->start_error = errno;
		return;
	}
	child->signals = signals[0];
	if (child->timeout_ms > 0)
		child->terminal =
		    open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	child->began = cn_now();
	child->began_us = monotonic_us();
	start(child);
	relay_close_inlets(child->relay);
	signals_catch(signals[1], SIGCHLD);
	if (child->pid == -1)
		return;
	let_go_of_streams();
	stay(child);
}

int
child_lost_output(const struct child *child)
{
	return child->relay->record != NULL ? child->relay->record->error : 0;
}

int
child_exit_code(const struct child *child)
{
	if (child->start_error != 0)
		return child->start_error == ENOENT ? EXIT_NOT_FOUND :
						      EXIT_CANNOT_START;
	if (child->timed_out)
		return EXIT_TIMED_OUT;

	/* Writing for itself, the job would have known, and not claimed success. */
	if (child->status == 0 && child_lost_output(child) != 0)
		return EXIT_OUTPUT_LOST;
	return WEXITSTATUS(child->status);
}

int
child_ask_relay(const struct child *child, int order, int patience_ms)
{
	struct pollfd watched[] = { { child->relay->control, POLLIN, 0 },
		{ child->signals, POLLIN, 0 } };
	struct caught caught;
	char answer;

	/* A signal from before was the job's affair; one from now on ends our wait. */
	while (order != 0 && signals_next(child->signals, &caught))
		continue;
	if (order != 0 && !relay_order(child->relay, (enum relay_order)order))
		return RELAY_GOES_ON;
	for (;;) {
		int ready = poll(watched, CN_COUNT(watched), patience_ms);

		if (ready == 0 || (ready == -1 && errno != EINTR))
			return 0;
		if (ready > 0 && watched[0].revents != 0)
			return read(watched[0].fd, &answer, 1) == 1 ? answer :
								      RELAY_GOES_ON;
		if (signals_next(child->signals, &caught) && caught.number != SIGCHLD)
			return 0;
	}
}

/* cnctl run: a command, and its start and result. The parts are in run/. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnctl/run/signals.h"
#include "cnctl/run/tale.h"
#include "lib/duration.h"

/* How long a result waits for a reader that is slow to take the last output. */
#define SLOW_READER_MS 1000

enum {
	SERVICE = FLAG_EXPECT + 1,
	ATTR,
	TIMEOUT,
	QUIET,
	CAPTURE,
	NO_CAPTURE,
};

static const struct cn_flag flags[] = {
	{ QUIET, 'q', "quiet", NULL, "show the output only if the command fails" },
	{ TIMEOUT, 0, "timeout", "DURATION",
	    "end it, and all that it started, after this long" },
	{ CAPTURE, 0, "capture", NULL,
	    "keep the end of its output, even on a terminal" },
	{ NO_CAPTURE, 0, "no-capture", NULL, "leave its output alone" },
	{ SERVICE, 0, "service", "NAME",
	    "what it belongs to ($CROWSNEST_SERVICE, or shell)" },
	{ ATTR, 0, "attr", "KEY=TEXT", "an attribute; may be repeated" },
	{ 0 },
};

struct wrapper {
	struct tale tale;
	struct child child;
	struct relay relay;
	bool quiet;
	int capture; /* CAPTURE, NO_CAPTURE, or 0 to go by the streams */
};

static bool
read_timeout(int64_t *timeout_ms, const char *text, struct cn_fault *fault)
{
	double ms;

	if (!cn_duration_parse_with_unit(cn_span_of(text), &ms, fault))
		return false;
	*timeout_ms = (int64_t)ms;
	return true;
}

static bool
read_argument(
    struct wrapper *wrapper, const struct argument *argument, struct cn_fault *fault)
{
	struct cn_report *report = &wrapper->tale.report;

	switch (argument->id) {
	case FLAG_EXPECT:
		return compose_expectation(
		    report->attrs, &wrapper->tale.expectation, argument, fault);
	case SERVICE:
		report->service = argument->value[0] != '\0' ? argument->value : NULL;
		return true;
	case TIMEOUT:
		return read_timeout(&wrapper->child.timeout_ms, argument->value, fault);
	case QUIET:
		wrapper->quiet = true;
		return true;
	case CAPTURE:
	case NO_CAPTURE:
		wrapper->capture = argument->id;
		return true;
	default:
		if (argument->id == ATTR || report->name != NULL)
			return compose_attr(report->attrs, argument->value, fault);
		report->name = argument->value;
		return true;
	}
}

/* Whatever is wrong, the job runs. Schedules left unquoted spill many words. */
static void
read_arguments(struct wrapper *wrapper, struct cnctl *ctl)
{
	struct cn_report *report = &wrapper->tale.report;
	bool strays_told = false;
	struct cn_fault fault;

	for (size_t i = 0; i < ctl->argument_count; i++) {
		const struct argument *argument = &ctl->arguments[i];

		if (read_argument(wrapper, argument, &fault))
			continue;
		ctl->was_mistyped = true;
		if (argument->name != NULL)
			say("--%s: %s", argument->name, fault.message);
		else if (!strays_told)
			say("%s; ignoring such words", fault.message);
		strays_told = strays_told || argument->name == NULL;
	}
	if (report->name == NULL || report->name[0] == '\0') {
		const char *slash = strrchr(ctl->job[0], '/');

		report->name = slash != NULL ? slash + 1 : ctl->job[0];
		say("the job has no name; calling it '%s'", report->name);
	}
	if (wrapper->quiet && wrapper->capture == NO_CAPTURE)
		say("--quiet does nothing with --no-capture");
}

static bool
is_captured(const struct wrapper *wrapper, int fd)
{
	/*
	 * One that we found closed is close-on-exec, and the job must find it closed.
	 */
	if (wrapper->capture == NO_CAPTURE || fcntl(fd, F_GETFD) != 0)
		return false;
	return wrapper->capture == CAPTURE || wrapper->quiet || !isatty(fd);
}

/* The job's output comes before whatever follows us, but the result need not wait. */
static void
conclude(struct wrapper *wrapper)
{
	struct child *child = &wrapper->child;
	int answer = child_ask_relay(child, RELAY_CATCH_UP, SLOW_READER_MS);
	bool failed = tale_is_failure(&wrapper->tale, child);

	tale_end(&wrapper->tale, child);
	if (answer == 0 && !child->timed_out)
		answer = child_ask_relay(child, 0, -1);
	if (answer != 0 && wrapper->quiet)
		answer =
		    child_ask_relay(child, failed ? RELAY_RELEASE : RELAY_DISCARD, -1);
	relay_dismiss(&wrapper->relay, answer == RELAY_DONE);
	if (child->start_error != 0)
		say("cannot run %s: %s", child->words[0], strerror(child->start_error));
	else if (child->timed_out)
		say("%s timed out", wrapper->tale.report.name);
	if (child_lost_output(child) != 0)
		say("cannot write the output: %s", strerror(child_lost_output(child)));
}

static enum exit_status
run(struct cnctl *ctl)
{
	struct wrapper wrapper = {
		.tale = { ctl, .expectation = cn_expect_nothing },
		.child = { ctl->job, &wrapper.relay },
	};
	struct cn_fault fault;

	if (ctl->job == NULL) {
		cn_fault_set(&fault, CN_BAD_REQUEST,
		    "put the command after --, as in 'cnctl run backup -- /opt/backup.sh'");
		return fail_usage(ctl, &fault);
	}
	wrapper.tale.report.attrs = json_object_new_object();
	read_arguments(&wrapper, ctl);
	signals_hold(&ctl->ignored_by_us);
	tale_begin(&wrapper.tale);

	const bool captured[] = { is_captured(&wrapper, STDOUT_FILENO),
		is_captured(&wrapper, STDERR_FILENO) };
	if (!relay_start(&wrapper.relay, captured, wrapper.quiet, ctl->argv))
		say("cannot capture the output: %s", strerror(errno));
	child_run(&wrapper.child);
	conclude(&wrapper);
	json_object_put(wrapper.tale.report.attrs);

	const struct child *child = &wrapper.child;
	if (child->start_error == 0 && !child->timed_out && WIFSIGNALED(child->status))
		signals_die(WTERMSIG(child->status));
	return (enum exit_status)child_exit_code(child);
}

const struct command cmd_run = {
	.name = "run",
	.summary = "run a command, and report its start and result",
	.usage = "NAME [KEY=TEXT]... [options] -- COMMAND...",
	.description =
	    "Runs the command as it is, and exits as it did, whatever state the sidecar\n"
	    "is in. Given a schedule, the sidecar notices when the job does not run.",
	.examples = "  cnctl run backup --cron '30 2 * * *' --quiet -- /opt/backup.sh\n"
		    "  cnctl run sync --every 5m --timeout 4m -- rsync -a src/ dst/\n"
		    "  cnctl run dump --min 1m -- sh -c 'pg_dumpall | gzip > all.gz'\n",
	.flags = { flags, expect_flags },
	.takes_operands = true,
	.wraps = true,
	.run = run,
};

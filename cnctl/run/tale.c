#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cnctl/post.h"
#include "cnctl/run/tale.h"
#include "lib/contract.h"
#include "lib/duration.h"
#include "lib/instant.h"
#include "lib/os/process.h"

static bool
send_report(struct tale *tale, struct cn_fault *fault)
{
	struct cn_buf body = { 0 };
	bool composed = compose_body(&body, &tale->report, fault);

	/* Output of control characters swells sixfold; the result matters more. */
	if (!composed && fault->code == CN_TOO_LARGE) {
		json_object_object_del(tale->report.attrs, CN_ATTR_OUTPUT);
		composed = compose_body(&body, &tale->report, fault);
	}
	tale->is_told = composed;

	bool sent = composed &&
	    post_body(tale->ctl, cn_buf_span(&body),
		cnctl_deadline(tale->ctl, CN_REPORT_DEADLINE_MS), false,
		fault) != POST_FAILED;
	cn_buf_free(&body);
	return sent;
}

/* A sidecar that a flag named is the one for the steps too. */
static bool
export_address(const struct cnctl *ctl)
{
	struct cn_buf value = { 0 };

	if (ctl->address_flag == NULL)
		return true;

	/* The variables that outrank ours must go. */
	const char *variable = cnctl_put_address(ctl, &value)->variable;
	bool set = !value.failed && unsetenv("CROWSNEST_SOCKET") == 0 &&
	    (!ctl->address.http || unsetenv("CROWSNEST_HOME") == 0) &&
	    setenv(variable, value.data, 1) == 0;
	cn_buf_free(&value);
	return set;
}

static bool
describe_start(struct tale *tale, struct cn_fault *fault)
{
	struct cn_report *report = &tale->report;
	struct cn_buf mark = { 0 };

	if (!cn_unique(tale->id, fault) || !compose_inherit(report, fault))
		return false;
	if (report->run == NULL)
		report->run = tale->id;
	report->id = tale->id;
	report->status = "unknown";
	report->state = "running";
	report->has_start = true;
	report->start = cn_now();
	cn_process_mark(&mark);

	bool described = !mark.failed &&
	    cn_tree_set(report->attrs, CN_ATTR_OPEN, json_object_new_boolean(true)) &&
	    cn_tree_set_text(report->attrs, CN_ATTR_PROCESS, mark.data) &&
	    (report->run == cn_getenv(RUN_VARIABLE) ||
		setenv(RUN_VARIABLE, report->run, 1) == 0) &&
	    setenv(PARENT_VARIABLE, tale->id, 1) == 0 && export_address(tale->ctl);
	cn_buf_free(&mark);
	return described || cn_fail_memory(fault);
}

void
tale_begin(struct tale *tale)
{
	struct cn_fault fault;

	if (!tale->ctl->has_address)
		say("running the command unreported");
	else if (!describe_start(tale, &fault) || !send_report(tale, &fault))
		say("cannot report the %s: %s", tale->is_told ? "start" : "run",
		    fault.message);
}

static bool
is_too_short(const struct tale *tale, const struct child *child)
{
	return child->duration < (double)tale->expectation.min;
}

bool
tale_is_failure(const struct tale *tale, const struct child *child)
{
	return child->start_error != 0 || child->timed_out || child->status != 0 ||
	    child_lost_output(child) != 0 || is_too_short(tale, child);
}

static void
put_state(struct cn_buf *out, const struct tale *tale, const struct child *child)
{
	if (child->start_error != 0) {
		cn_buf_printf(out, "could not start: %s", strerror(child->start_error));
	} else if (child->timed_out) {
		cn_buf_puts(out, "timed out after ");
		cn_duration_format(out, (double)child->timeout_ms);
	} else if (WIFSIGNALED(child->status)) {
		cn_buf_printf(out, "signal %d (%s)", WTERMSIG(child->status),
		    strsignal(WTERMSIG(child->status)));
	} else if (child->status != 0) {
		cn_buf_printf(out, "exit %d", WEXITSTATUS(child->status));
	} else if (child_lost_output(child) != 0) {
		cn_buf_printf(
		    out, "output lost: %s", strerror(child_lost_output(child)));
	} else if (is_too_short(tale, child)) {
		cn_buf_puts(out, "too short");
	} else if (tale->ctl->was_mistyped) {
		/* The warning itself may have gone to /dev/null. */
		cn_buf_puts(
		    out, "cnctl run was given an option that it could not read");
	}
}

static int64_t
microseconds(struct timeval time)
{
	return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static bool
add_outcome(struct json_object *attrs, const struct child *child)
{
	const struct rusage *usage = &child->usage;
	int64_t cpu = microseconds(usage->ru_utime) + microseconds(usage->ru_stime);

	if (child->start_error != 0)
		return cn_tree_set_integer(attrs, "exit_code", child_exit_code(child));
	return (WIFSIGNALED(child->status) ?
		       cn_tree_set_integer(attrs, "signal", WTERMSIG(child->status)) :
		       cn_tree_set_integer(
			   attrs, "exit_code", WEXITSTATUS(child->status))) &&
	    cn_tree_set_integer(attrs, "cpu_ms", (cpu + 500) / 1000) &&
	    cn_tree_set_integer(attrs, "max_rss_kb", usage->ru_maxrss);
}

void
tale_end(struct tale *tale, const struct child *child)
{
	struct cn_report *report = &tale->report;
	bool failed = tale_is_failure(tale, child);
	struct cn_buf state = { 0 };
	struct cn_buf output = { 0 };
	struct cn_fault fault;

	if (!tale->is_told)
		return;
	put_state(&state, tale, child);
	if (failed)
		relay_put_tail(child->relay, &output);
	report->id = NULL;
	report->after = tale->id;
	report->status = failed ? "error" : "ok";
	report->state = state.data;
	report->duration = child->duration;

	/* The job began after the start was reported, which can have taken a while. */
	report->start = child->began != 0 ? child->began : report->start;
	json_object_object_del(report->attrs, CN_ATTR_OPEN);
	json_object_object_del(report->attrs, CN_ATTR_PROCESS);

	bool described = add_outcome(report->attrs, child) &&
	    (output.len == 0 ||
		cn_tree_set(
		    report->attrs, CN_ATTR_OUTPUT, cn_tree_text(cn_buf_span(&output))));
	if (!(described || cn_fail_memory(&fault)) || !send_report(tale, &fault))
		say("cannot report the result: %s", fault.message);
	cn_buf_free(&state);
	cn_buf_free(&output);
}

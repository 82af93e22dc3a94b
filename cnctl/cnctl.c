#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "cnctl/cnctl.h"
#include "lib/instant.h"

/* As seconds these are the years 2001 to 2286; as milliseconds, early 1970. */
#define LEAST_EPOCH_SECONDS INT64_C(1000000000)
#define MOST_EPOCH_SECONDS INT64_C(9999999999)

int64_t
cnctl_deadline(const struct cnctl *ctl, int64_t default_ms)
{
	return cn_monotonic() + (ctl->deadline_ms > 0 ? ctl->deadline_ms : default_ms);
}

struct json_object *
cnctl_call(const struct cnctl *ctl, const char *method, const char *target,
    struct cn_fault *fault)
{
	return cn_client_call(&ctl->address,
	    &(struct cn_request){ .method = method, .target = target },
	    cnctl_deadline(ctl, INTERACTIVE_DEADLINE_MS), fault);
}

bool
cnctl_parse_instant(
    const char *text, int64_t least, int64_t *instant, struct cn_fault *fault)
{
	struct cn_span word = cn_span_trim(cn_span_of(text));

	if (cn_span_integer(word, LEAST_EPOCH_SECONDS, MOST_EPOCH_SECONDS, instant))
		return cn_fail(fault, CN_BAD_REQUEST,
		    "a plain number is milliseconds since 1970; for seconds write @%.*s",
		    CN_QUOTE(word));
	if (cn_span_integer(word, 1, least - 1, instant))
		return cn_fail(fault, CN_BAD_REQUEST,
		    "'%.*s' needs a unit, like 30m for minutes ago, or dashes, like "
		    "2026-12-25",
		    CN_QUOTE(word));
	return cn_instant_parse(word, cn_now(), instant, fault);
}

void
say(const char *format, ...)
{
	struct cn_buf line = { 0 };
	va_list args;

	va_start(args, format);
	cn_program_message(&line, "cnctl", format, args);
	va_end(args);

	/* There is nowhere else to say that this failed. */
	(void)cn_write_all(STDERR_FILENO, cn_buf_span(&line));
	cn_buf_free(&line);
}

enum exit_status
fail_usage(const struct cnctl *ctl, const struct cn_fault *fault)
{
	say("%s", fault->message);
	if (ctl->command != NULL)
		say("see 'cnctl %s --help'", ctl->command->name);
	else
		say("see 'cnctl --help'");
	return EXIT_USAGE;
}

enum exit_status
fail_argument(
    const struct cnctl *ctl, const struct argument *argument, struct cn_fault *fault)
{
	if (argument->name != NULL)
		cn_fault_prefix(fault, "--%s: ", argument->name);
	return fail_usage(ctl, fault);
}

enum exit_status
fail_call(const struct cnctl *ctl, const struct cn_fault *fault)
{
	say("%s", fault->message);
	if (fault->code != CN_UNAVAILABLE)
		return EXIT_REFUSED;
	if (!fault->nobody_there)
		return EXIT_UNREACHABLE;
	if (ctl->address.http)
		say("start one with 'crowsnestd --http %s &'", ctl->address.authority);
	else if (ctl->address_flag != NULL)
		say("start one with 'crowsnestd &', giving it the same --%s",
		    ctl->address_flag);
	else if (ctl->address.source != NULL)
		say("start one with 'crowsnestd &', with the same %s",
		    ctl->address.source);
	else
		say("start one with 'crowsnestd &', or name another with --socket or --url");
	return EXIT_UNREACHABLE;
}

enum exit_status
fail_memory(void)
{
	say("out of memory");
	return EXIT_REFUSED;
}

bool
print(struct cn_buf *text, enum exit_status *status)
{
	*status = EXIT_DONE;
	if (text->failed) {
		*status = fail_memory();
		return false;
	}
	if (cn_write_all(STDOUT_FILENO, cn_buf_span(text))) {
		cn_buf_cut(text, 0);
		return true;
	}
	if (errno != EPIPE) {
		say("cannot write: %s", strerror(errno));
		*status = EXIT_REFUSED;
	}
	return false;
}

enum exit_status
print_last(struct cn_buf *text)
{
	enum exit_status status;

	print(text, &status);
	cn_buf_free(text);
	return status;
}

enum exit_status
print_tree(struct json_object *tree)
{
	struct cn_buf text = { 0 };

	cn_tree_write(&text, tree);
	cn_buf_putc(&text, '\n');
	json_object_put(tree);
	return print_last(&text);
}

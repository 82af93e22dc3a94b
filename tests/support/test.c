#include "tests/support/test.h"

void
check_span(struct cn_span span, const char *expected, const char *file, int line)
{
	if (cn_span_is(span, expected))
		return;
	print_error("got      %.*s\nexpected %s\n", (int)span.len,
	    span.at != NULL ? span.at : "", expected);
	_fail(file, line);
}

void
check_contains(const char *text, const char *part, const char *file, int line)
{
	if (strstr(text, part) != NULL)
		return;
	print_error("'%s' is not in: %s\n", part, text);
	_fail(file, line);
}

void
repeat(struct cn_buf *out, const char *text, size_t count)
{
	while (count-- > 0)
		cn_buf_puts(out, text);
}

/* SplitMix64. */
uint64_t
next_random(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

#include "config.h"

#include <stdlib.h>

#include "lib/contract.h"
#include "lib/sighting.h"
#include "lib/token.h"

enum {
	REQUIRED = 1 << 0,
	FILLED = 1 << 1,    /* may not be empty */
	LABEL = 1 << 2,	    /* at most CN_MAX_LABEL bytes */
	OR_NUMBER = 1 << 3, /* a number will do, and is stored as its text */
	OURS = 1 << 4,	    /* whatever was sent is dropped */
};

#define KEY(name)                                \
	name,                                    \
	{                                        \
		"\"" name "\"", sizeof(name) + 1 \
	}

static const struct rule {
	const char *name;
	struct cn_span key;
	enum cn_type type;
	int flags;
} rules[CN_FIELDS] = {
	[CN_SEQ] = { KEY("seq"), CN_NUMBER, OURS },
	[CN_RECEIVED] = { KEY("received"), CN_NUMBER, OURS },
	[CN_ID] = { KEY("id"), CN_STRING, LABEL | OR_NUMBER },
	[CN_SERVICE] = { KEY("service"), CN_STRING, REQUIRED | FILLED | LABEL },
	[CN_NAME] = { KEY("name"), CN_STRING, REQUIRED | FILLED | LABEL },
	[CN_STATUS] = { KEY("status"), CN_STRING, REQUIRED },
	[CN_STATE] = { KEY("state"), CN_STRING, OR_NUMBER },
	[CN_START] = { KEY("start"), CN_NUMBER, 0 },
	[CN_DURATION] = { KEY("duration"), CN_NUMBER, REQUIRED },
	[CN_TALLY] = { KEY("count"), CN_NUMBER, 0 },
	[CN_RUN] = { KEY("run"), CN_STRING, LABEL | OR_NUMBER },
	[CN_AFTER] = { KEY("after"), CN_STRING, LABEL | OR_NUMBER },
	[CN_ONCE] = { KEY("once"), CN_STRING, LABEL },
	[CN_USER] = { KEY("crowsnest.user"), CN_STRING, OURS },
	[CN_ATTRS] = { KEY("attrs"), CN_OBJECT, 0 },
};

struct member {
	struct cn_span key;
	struct cn_span value;
};

enum cn_field
cn_field_named(struct cn_span key)
{
	enum cn_field field;

	for (field = 0; field < CN_FIELDS; field++) {
		if (key.len == rules[field].key.len &&
		    memcmp(key.at, rules[field].key.at, key.len) == 0)
			return field;
	}
	if (memchr(key.at, '\\', key.len) == NULL)
		return CN_FIELDS;
	for (field = 0; field < CN_FIELDS; field++) {
		if (cn_token_is(key, rules[field].name))
			break;
	}
	return field;
}

const char *
cn_status_name(enum cn_status status)
{
	static const char *const names[] = { "ok", "error", "unknown" };

	return names[status];
}

enum cn_status
cn_sighting_status(const struct cn_sighting *sighting)
{
	if (cn_token_is(sighting->field[CN_STATUS], "ok"))
		return CN_STATUS_OK;
	if (cn_token_is(sighting->field[CN_STATUS], "error"))
		return CN_STATUS_ERROR;
	return CN_STATUS_UNKNOWN;
}

bool
cn_sighting_scan(struct cn_scan *scan, struct cn_sighting *sighting)
{
	struct cn_span key = { 0 };
	struct cn_span value;

	*sighting = (struct cn_sighting){ 0 };
	cn_scan_peek(scan);

	const char *first = scan->at;
	size_t blanks = scan->blanks;
	while (cn_scan_member(scan, CN_MAX_DEPTH, &key, &value)) {
		enum cn_field field = cn_field_named(key);

		if (field == CN_FIELDS)
			sighting->others++;
		else if (cn_token_type(value) == CN_NULL)
			sighting->field[field] = (struct cn_span){ 0 };
		else
			sighting->field[field] = value;
	}
	sighting->text = cn_span_between(first, scan->at);
	sighting->size = sighting->text.len - (scan->blanks - blanks);
	return scan->error == CN_SCAN_OK;
}

bool
cn_sighting_of_row(struct cn_span row, struct cn_sighting *sighting)
{
	struct cn_scan scan = cn_scan_start(row);

	return cn_sighting_scan(&scan, sighting) && scan.at == scan.end;
}

static bool
check_field(const struct rule *rule, struct cn_span value, struct cn_fault *fault)
{
	enum cn_type type = cn_token_type(value);

	if (type == CN_NULL && (rule->flags & REQUIRED))
		return cn_fail(fault, CN_BAD_SIGHTING,
		    "\"%s\" is missing; it must be %s", rule->name,
		    cn_type_name(rule->type));
	if (type == CN_NULL || (rule->flags & OURS))
		return true;
	if (type != rule->type && !(type == CN_NUMBER && (rule->flags & OR_NUMBER)))
		return cn_fail(fault, CN_BAD_SIGHTING, "\"%s\" must be %s, not %s",
		    rule->name, cn_type_name(rule->type), cn_type_name(type));
	if ((rule->flags & FILLED) && cn_span_is(value, "\"\""))
		return cn_fail(
		    fault, CN_BAD_SIGHTING, "\"%s\" must not be empty", rule->name);
	if ((rule->flags & LABEL) && value.len > CN_MAX_LABEL &&
	    cn_token_text_length(value) > CN_MAX_LABEL)
		return cn_fail(fault, CN_TOO_LARGE, "\"%s\" is longer than %zu bytes",
		    rule->name, CN_MAX_LABEL);
	return true;
}

bool
cn_sighting_check(const struct cn_sighting *sighting, struct cn_fault *fault)
{
	if (sighting->size > CN_MAX_SIGHTING)
		return cn_fail(fault, CN_TOO_LARGE,
		    "the sighting is %zu bytes; the limit is %zu KiB", sighting->size,
		    CN_MAX_SIGHTING / CN_KIB);
	for (enum cn_field field = 0; field < CN_FIELDS; field++) {
		if (!check_field(&rules[field], sighting->field[field], fault))
			return false;
	}
	return true;
}

static void
write_key(struct cn_buf *out, struct cn_span key)
{
	cn_buf_putc(out, ',');
	cn_buf_put(out, key);
	cn_buf_putc(out, ':');
}

/* Writes a scalar field as it was spelled, if it is there. */
static void
write_field(struct cn_buf *out, enum cn_field field, struct cn_span value)
{
	if (value.at == NULL)
		return;

	bool quote = rules[field].type == CN_STRING && value.at[0] != '"';
	write_key(out, rules[field].key);
	if (quote)
		cn_buf_putc(out, '"');
	cn_buf_put(out, value);
	if (quote)
		cn_buf_putc(out, '"');
}

static void
write_id(struct cn_buf *out, struct cn_span id, const struct cn_stamp *stamp)
{
	if (id.at != NULL && !cn_span_is(id, "\"\"")) {
		write_field(out, CN_ID, id);
		return;
	}
	cn_buf_puts(out, ",\"id\":\"");
	cn_buf_puts(out, stamp->id_prefix);
	cn_buf_integer(out, stamp->seq);
	cn_buf_putc(out, '"');
}

/* A label outside the enum becomes "unknown", and lives on as the state. */
static void
write_status(struct cn_buf *out, const struct cn_sighting *sighting)
{
	const char *status = cn_status_name(cn_sighting_status(sighting));
	struct cn_span label = sighting->field[CN_STATUS];
	struct cn_span state = sighting->field[CN_STATE];

	cn_buf_puts(out, ",\"status\":\"");
	cn_buf_puts(out, status);
	cn_buf_putc(out, '"');
	if (state.at == NULL && !cn_span_is(label, "\"\"") &&
	    !cn_token_is(label, status))
		state = label;
	write_field(out, CN_STATE, state);
}

static void
write_start(struct cn_buf *out, const struct cn_sighting *sighting, int64_t received)
{
	struct cn_span duration = sighting->field[CN_DURATION];
	int64_t whole;

	if (sighting->field[CN_START].at != NULL) {
		write_field(out, CN_START, sighting->field[CN_START]);
		return;
	}
	write_key(out, rules[CN_START].key);
	if (cn_span_integer(duration, 0, CN_MAX_INTEGER, &whole))
		cn_buf_integer(out, received - whole);
	else
		cn_buf_printf(
		    out, "%.17g", (double)received - cn_token_number(duration));
}

static int
by_place(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;

	return (a->key.at > b->key.at) - (a->key.at < b->key.at);
}

static int
by_key_then_place(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;
	int order = cn_token_compare(a->key, b->key);

	return order != 0 ? order : by_place(a, b);
}

/* Writes the members we have no name for, each key once, with its last value. */
static void
write_others(struct cn_buf *out, const struct cn_sighting *sighting)
{
	struct member *members = calloc(sighting->others, sizeof(*members));
	struct cn_scan scan = cn_scan_start(sighting->text);
	struct member next = { 0 };
	size_t count = 0;

	if (members == NULL) {
		out->failed = true;
		return;
	}
	while (cn_scan_member(&scan, CN_MAX_DEPTH, &next.key, &next.value)) {
		if (cn_field_named(next.key) == CN_FIELDS)
			members[count++] = next;
	}

	/* Sorting finds repeats in n log n, even among ten thousand keys. */
	qsort(members, count, sizeof(*members), by_key_then_place);
	for (size_t i = 1; i < count; i++) {
		if (cn_token_compare(members[i - 1].key, members[i].key) == 0)
			members[i - 1].value.at = NULL;
	}
	qsort(members, count, sizeof(*members), by_place);

	for (size_t i = 0; i < count; i++) {
		if (members[i].value.at == NULL)
			continue;
		write_key(out, members[i].key);
		cn_token_compact(out, members[i].value);
	}
	free(members);
}

void
cn_sighting_write(struct cn_buf *out, const struct cn_sighting *sighting,
    const struct cn_stamp *stamp)
{
	const struct cn_span *given = sighting->field;

	cn_buf_puts(out, "{\"seq\":");
	cn_buf_integer(out, stamp->seq);
	cn_buf_puts(out, ",\"received\":");
	cn_buf_integer(out, stamp->received);
	write_id(out, given[CN_ID], stamp);
	write_field(out, CN_SERVICE, given[CN_SERVICE]);
	write_field(out, CN_NAME, given[CN_NAME]);
	write_status(out, sighting);
	write_start(out, sighting, stamp->received);
	for (enum cn_field field = CN_DURATION; field <= CN_ONCE; field++)
		write_field(out, field, given[field]);
	write_field(out, CN_USER, cn_span_of(stamp->user));

	write_key(out, rules[CN_ATTRS].key);
	if (given[CN_ATTRS].at == NULL)
		cn_buf_puts(out, "{}");
	else if (sighting->size == sighting->text.len)
		cn_buf_put(out, given[CN_ATTRS]);
	else
		cn_token_compact(out, given[CN_ATTRS]);

	if (sighting->others > 0)
		write_others(out, sighting);
	cn_buf_putc(out, '}');
}

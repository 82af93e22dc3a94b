/* The relay's own process. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnctl/run/hold.h"
#include "cnctl/run/relay.h"
#include "cnctl/run/signals.h"
#include "lib/os/process.h"
#include "lib/program.h"

/* Its descriptors move to these places, so that all others can be closed. */
enum {
	FIRST_OUTLET = STDERR_FILENO + 1,
	CONTROL = FIRST_OUTLET + RELAY_STREAMS,
	SIGNALS,
	FIRST_SPARE,
};

struct pump {
	struct pollfd watched[RELAY_STREAMS + 1]; /* the outlets, then the control */
	struct relay_record *record;
	struct hold hold;
	enum {
		PASSING,
		HOLDING,
		DISCARDING
	} mode;
};

static void
stop_watching(struct pollfd *watched)
{
	if (watched->fd != -1)
		close(watched->fd);
	watched->fd = -1;
}

static void
pass_on(void *context, int stream, struct cn_span bytes)
{
	struct pump *pump = context;

	if (cn_write_all(STDOUT_FILENO + stream, bytes))
		return;

	/* The job must learn that its reader has gone, as it would have without us. */
	if (errno == EPIPE)
		stop_watching(&pump->watched[stream]);
	else if (stream == 0)
		pump->record->error = errno;
}

static void
keep_tail(struct relay_record *record, struct cn_span bytes)
{
	if (bytes.len > RELAY_TAIL) {
		record->total += bytes.len - RELAY_TAIL;
		cn_span_skip(&bytes, bytes.len - RELAY_TAIL);
	}
	while (bytes.len > 0) {
		size_t at = record->total % RELAY_TAIL;
		size_t len = bytes.len < RELAY_TAIL - at ? bytes.len : RELAY_TAIL - at;

		memcpy(record->tail + at, bytes.at, len);
		record->total += len;
		cn_span_skip(&bytes, len);
	}
}

static void
release(struct pump *pump)
{
	if (pump->mode != HOLDING)
		return;
	pump->mode = PASSING;
	hold_release(&pump->hold, pass_on, pump);
}

/* Returns how many bytes it moved. */
static size_t
move_some(struct pump *pump, int stream)
{
	static char bytes[HOLD_MAX_PIECE];
	ssize_t got = read(pump->watched[stream].fd, bytes, sizeof(bytes));

	if (got == 0 || (got == -1 && errno != EAGAIN && errno != EINTR)) {
		stop_watching(&pump->watched[stream]);

		/* Whoever reads it is waiting for its end. */
		if (pump->mode != HOLDING)
			close(STDOUT_FILENO + stream);
	}
	if (got <= 0)
		return 0;

	struct cn_span piece = { bytes, (size_t)got };
	keep_tail(pump->record, piece);
	if (pump->mode == HOLDING && !hold_add(&pump->hold, stream, piece))
		release(pump);
	if (pump->mode == PASSING)
		pass_on(pump, stream, piece);
	return piece.len;
}

/* Moves what is in the pipes now, and no more: a child of the job may never stop. */
static void
catch_up(struct pump *pump)
{
	for (int stream = 0; stream < RELAY_STREAMS; stream++) {
		int waiting = 0;
		size_t moved = 1;

		if (pump->watched[stream].fd != -1 &&
		    ioctl(pump->watched[stream].fd, FIONREAD, &waiting) == -1)
			waiting = HOLD_MAX_PIECE;
		for (; waiting >= 0 && moved > 0 && pump->watched[stream].fd != -1;
		     waiting -= (int)moved)
			moved = move_some(pump, stream);
	}
}

static bool
has_streams(const struct pump *pump)
{
	return pump->watched[0].fd != -1 || pump->watched[1].fd != -1;
}

static void
discard(struct pump *pump)
{
	if (pump->mode != HOLDING)
		return;
	pump->mode = DISCARDING;
	hold_release(&pump->hold, NULL, NULL);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
}

static void
take_order(struct pump *pump)
{
	char order;

	/* A wrapper that has gone without a verdict has not seen a success. */
	if (read(CONTROL, &order, 1) != 1) {
		stop_watching(&pump->watched[RELAY_STREAMS]);
		release(pump);
		return;
	}
	if (order == RELAY_CATCH_UP)
		catch_up(pump);
	else if (order == RELAY_RELEASE)
		release(pump);
	else
		discard(pump);

	/* If the wrapper has gone, the next read tells. */
	char answer = has_streams(pump) ? RELAY_GOES_ON : RELAY_DONE;
	(void)send(CONTROL, &answer, 1, MSG_NOSIGNAL);
}

/* It must hold nothing else open, such as the job's input or a lock. */
static void
arrange_descriptors(const struct relay_plan *plan, struct pump *pump)
{
	int kept[] = { plan->outlets[0], plan->outlets[1], plan->control,
		plan->signals };

	/* First out of the way, since one may lie in the place of another. */
	for (size_t i = 0; i < CN_COUNT(kept); i++) {
		if (kept[i] != -1)
			kept[i] = fcntl(kept[i], F_DUPFD, FIRST_SPARE);
	}
	for (int i = 0; i < (int)CN_COUNT(kept); i++) {
		if (kept[i] == -1 || dup2(kept[i], FIRST_OUTLET + i) == -1) {
			close(FIRST_OUTLET + i);
			kept[i] = -1;
		}
		if (i <= RELAY_STREAMS)
			pump->watched[i] =
			    (struct pollfd){ kept[i] != -1 ? FIRST_OUTLET + i : -1,
				    POLLIN, 0 };
	}
	cn_close_from(FIRST_SPARE);
	close(STDIN_FILENO);
	for (int stream = 0; stream < RELAY_STREAMS; stream++) {
		if (kept[stream] == -1 ||
		    fcntl(FIRST_OUTLET + stream, F_SETFL, O_NONBLOCK) == -1)
			close(STDOUT_FILENO + stream);
	}
}

void
relay_loop(const struct relay_plan *plan)
{
	struct pump pump = {
		.record = plan->record,
		.hold.fd = -1,
		.mode = plan->quiet ? HOLDING : PASSING,
	};

	arrange_descriptors(plan, &pump);
	signals_catch(SIGNALS, RELAY_PING);
	while (has_streams(&pump) || pump.watched[RELAY_STREAMS].fd != -1) {
		if (poll(pump.watched, CN_COUNT(pump.watched), -1) == -1)
			continue;
		for (int stream = 0; stream < RELAY_STREAMS; stream++) {
			if (pump.watched[stream].fd != -1 &&
			    pump.watched[stream].revents != 0)
				move_some(&pump, stream);
		}
		if (pump.watched[RELAY_STREAMS].revents != 0)
			take_order(&pump);
	}
	_exit(0);
}

/*
 * The turn of the loop. Whatever one turn has read is one transaction: at its end
 * the hub commits, and then lets each connection that has work do some.
 */
#ifndef SIDECAR_HUB_H
#define SIDECAR_HUB_H

#include <uv.h>

#include "sidecar/api/service.h"

TAILQ_HEAD(connection_list, connection);

struct hub {
	uv_loop_t *loop;
	struct service *service;
	uv_check_t turn_end;
	uv_idle_t
	    hurry; /* active while there is work, so that the loop does not sleep */
	uv_timer_t tick;
	unsigned ticks;
	uint64_t turn;

	struct connection_list connections; /* the longest quiet first */
	struct connection_list ready;
	struct connection_list subscribers;
	size_t count;
	size_t max_count;
	int64_t announced; /* the newest seq that subscribers were woken for */

	bool stopping;
	char input[65536]; /* every read lands here, and is dealt with at once */
};

/* Returns 0 or a libuv error. The service is borrowed. */
int hub_start(struct hub *hub, uv_loop_t *loop, struct service *service);

/* Makes sure that this turn ends, or another begins, without waiting for I/O. */
void hub_hurry(struct hub *hub);

/* Answers what has been read, then closes everything, within a deadline. */
void hub_stop(struct hub *hub);

#endif

/* What all sessions share: the store, its open batch, and the sidecar's facts. */
#ifndef SIDECAR_SERVICE_H
#define SIDECAR_SERVICE_H

#include <sys/queue.h>

#include "sidecar/api/access.h"
#include "sidecar/core/ingest.h"

#define SERVICE_MAX_URLS 2

struct service_settings {
	struct store_settings store;
	struct access_policy access;
	int64_t ring_cap;
	const char *home;
	const char *socket;
	char urls[SERVICE_MAX_URLS][64];
	char host[256];
};

/* Counts since the start, except the last two, which are of the moment. */
struct service_counters {
	int64_t stored;
	int64_t duplicates;
	int64_t refused;
	int64_t cut_short;
	int64_t evicted;
	int64_t connections;
	int64_t subscribers;
};

struct service {
	const struct service_settings *settings;
	struct store *store;
	struct ingest ingest;
	struct service_counters counters;
	int64_t started;
	int64_t now; /* set by whoever drives the sessions */
	int64_t next_complaint;
	int64_t failed_at; /* 0 once the log has been told that all is well again */
	int64_t failed_seq;
	LIST_HEAD(, session) waiting; /* those owed an answer by the open batch */
};

/* The settings and the store are borrowed, and must outlive the service. */
void service_init(struct service *service, const struct service_settings *settings,
    struct store *store, int64_t now);
void service_free(struct service *service);

/* Commits the open batch, and gives every waiting session its answers. */
void service_commit(struct service *service);

/* Commits, then does a slice of retention. */
void service_sweep(struct service *service);

/* The work of each second: syncing, and retention by age. */
void service_tick(struct service *service);

/* Logs a failure of the store, but not so often that the log fills the disk. */
void service_complain(struct service *service, const struct cn_fault *fault);

#endif

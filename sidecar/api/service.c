#include "config.h"

#include "lib/duration.h"
#include "sidecar/api/session.h"
#include "sidecar/core/log.h"

#define COMPLAINT_INTERVAL_MS ((int64_t)CN_MINUTE)
#define RECOVERY_MS (3 * CN_SECOND)

void
service_init(struct service *service, const struct service_settings *settings,
    struct store *store, int64_t now)
{
	*service = (struct service){
		.settings = settings,
		.store = store,
		.ingest = { .store = store, .host = settings->host },
		.started = now,
		.now = now,
	};
	LIST_INIT(&service->waiting);
}

void
service_free(struct service *service)
{
	ingest_free(&service->ingest);
}

void
service_complain(struct service *service, const struct cn_fault *fault)
{
	service->failed_at = service->now;
	service->failed_seq = store_state(service->store)->newest;
	if (service->now < service->next_complaint)
		return;
	service->next_complaint = service->now + COMPLAINT_INTERVAL_MS;
	log_line("%s", fault->message);
}

/* Only a recovery that lasts is told, so the log's last word is true, and rare. */
static void
note_recovery(struct service *service)
{
	if (service->failed_at == 0 ||
	    service->now < service->failed_at + RECOVERY_MS ||
	    store_state(service->store)->newest == service->failed_seq)
		return;
	service->failed_at = service->next_complaint = 0;
	log_line("storing sightings again");
}

void
service_commit(struct service *service)
{
	struct cn_fault fault;
	bool committed = store_commit(service->store, &fault);

	if (!committed)
		service_complain(service, &fault);
	while (!LIST_EMPTY(&service->waiting))
		session_settle(
		    LIST_FIRST(&service->waiting), committed ? NULL : &fault);
}

void
service_sweep(struct service *service)
{
	struct cn_fault fault;

	service_commit(service);
	if (!store_sweep(service->store, service->now, &fault))
		service_complain(service, &fault);
}

void
service_tick(struct service *service)
{
	struct cn_fault fault;

	service_sweep(service);
	if (!store_sync(service->store, &fault) ||
	    !store_is_in_place(service->store, &fault))
		service_complain(service, &fault);
	note_recovery(service);
}

#include "config.h"

#include "lib/duration.h"
#include "sidecar/api/session.h"
#include "sidecar/core/log.h"

#define COMPLAINT_INTERVAL_MS ((int64_t)CN_MINUTE)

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
	if (service->now < service->next_complaint)
		return;
	service->next_complaint = service->now + COMPLAINT_INTERVAL_MS;
	service->failing = true;
	log_line("%s", fault->message);
}

void
service_commit(struct service *service)
{
	struct cn_fault fault;
	int64_t newest = store_state(service->store)->newest;
	bool committed = store_commit(service->store, &fault);

	if (!committed) {
		service_complain(service, &fault);
	} else if (service->failing && store_state(service->store)->newest > newest) {
		service->failing = false;
		log_line("storing sightings again");
	}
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
	if (!store_sync(service->store, &fault))
		service_complain(service, &fault);
}

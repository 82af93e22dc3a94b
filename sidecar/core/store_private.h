/* What the files of the store share. */
#ifndef SIDECAR_STORE_PRIVATE_H
#define SIDECAR_STORE_PRIVATE_H

#include "lib/contract.h"
#include "sidecar/core/schema.h"
#include "sidecar/core/store.h"

/* The work done in one call: about a millisecond's worth. */
#define SLICE_ROWS 1024
#define SLICE_BYTES ((int64_t)CN_MIB)

enum statement {
	SQL_BEGIN,
	SQL_COMMIT,
	SQL_INSERT,
	SQL_FIND_ONCE,
	SQL_SAVE_STATE,
	SQL_WALK_UP,
	SQL_WALK_DOWN,
	SQL_COUNT_ABOVE,
	SQL_DELETE_THROUGH,
	SQL_PUT_JOB,
	SQL_DROP_JOB,
	SQL_READ_JOBS,
	SQL_STATEMENTS,
};

struct store {
	sqlite3 *db;
	sqlite3_stmt *statements[SQL_STATEMENTS];
	struct store_settings settings;
	struct store_state state;
	struct store_state draft; /* the state once the open transaction commits */
	int64_t last_seq;	  /* handed out, whether or not it was committed */
	int64_t page_size;

	bool open;
	bool spoiled;
	bool damaged; /* for good: writing more could only lose more */
	bool unsynced;
	struct cn_fault fault;

	/* For retention. */
	int64_t rows_added;
	int64_t bytes_added;
	bool sweep_unfinished;
	bool held_back;
	bool scrubbing;
	bool can_shrink; /* not so in a file that was rebuilt from a dump */
};

/* Turns SQLite's last error into the store's fault, spoiling an open transaction. */
bool store_blame(struct store *store);

/* The same, passing the fault on. Always false. */
bool store_fail(struct store *store, struct cn_fault *fault);

/* Binds integers to a statement's first parameters. NULL if that failed. */
sqlite3_stmt *store_bind(
    struct store *store, enum statement which, const int64_t *values, size_t count);

/* Runs a bound statement, which may be NULL, and gives its first column, if asked. */
bool store_run(struct store *store, sqlite3_stmt *statement, int64_t *value);

/* Opens a transaction, unless one is open. False if it is spoiled. */
bool store_begin(struct store *store);

/* Writes the draft's marks, as part of the open transaction. */
void store_save_draft(struct store *store);

/* How far the write-ahead log may grow, of the size that the settings allow. */
int64_t store_log_allowance(const struct store *store);

#endif

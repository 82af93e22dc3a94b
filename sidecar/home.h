/* The sidecar's home: a private folder that one sidecar at a time may use. */
#ifndef SIDECAR_HOME_H
#define SIDECAR_HOME_H

#include "lib/fault.h"

/*
 * Creates the home if need be, and locks it. Returns the descriptor that holds the
 * lock until it is closed or the process dies, or -1.
 */
int home_lock(const char *home, struct cn_fault *fault);

/* Logs the files in the home that are not ours. They are never touched. */
void home_name_strays(const char *home, const char *socket_path);

#endif

/* What reading and writing a sighting share. */
#ifndef CN_SIGHTING_PRIVATE_H
#define CN_SIGHTING_PRIVATE_H

#include "lib/sighting.h"
#include "lib/token.h"

struct cn_rule {
	const char *name;
	struct cn_span key; /* the name, in quotes */
	enum cn_type type;
	int flags;
};

extern const struct cn_rule cn_rules[CN_FIELDS];

#endif

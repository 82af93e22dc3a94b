#include "config.h"

#include <stdlib.h>
#include <unistd.h>

#include "cnctl/run/hold.h"
#include "lib/paths.h"
#include "lib/program.h"

struct piece {
	int stream;
	unsigned len;
};

static int
make_file(void)
{
	/* /tmp is often memory. */
	const char *folder = cn_getenv("TMPDIR");
	struct cn_buf path = { 0 };

	cn_buf_printf(&path, "%s/cnctl-XXXXXX", folder != NULL ? folder : "/var/tmp");

	int fd = path.failed ? -1 : mkstemp(path.data);
	if (fd != -1 && unlink(path.data) == -1) {
		close(fd);
		fd = -1;
	}
	cn_buf_free(&path);
	return fd;
}

bool
hold_add(struct hold *hold, int stream, struct cn_span bytes)
{
	struct piece piece = { stream, (unsigned)bytes.len };

	if (hold->fd == -1)
		hold->fd = make_file();
	if (hold->fd == -1 ||
	    !cn_write_all(
		hold->fd, (struct cn_span){ (const char *)&piece, sizeof(piece) }) ||
	    !cn_write_all(hold->fd, bytes))
		return false;
	hold->size += (off_t)(sizeof(piece) + bytes.len);
	return true;
}

void
hold_release(struct hold *hold, hold_reader *reader, void *context)
{
	static char bytes[HOLD_MAX_PIECE];
	struct piece piece;

	for (off_t at = 0; reader != NULL && at < hold->size;
	     at += (off_t)(sizeof(piece) + piece.len)) {
		if (pread(hold->fd, &piece, sizeof(piece), at) != sizeof(piece) ||
		    piece.len > sizeof(bytes) ||
		    pread(hold->fd, bytes, piece.len, at + (off_t)sizeof(piece)) !=
			piece.len)
			break;
		reader(context, piece.stream, (struct cn_span){ bytes, piece.len });
	}
	if (hold->fd != -1)
		close(hold->fd);
	*hold = (struct hold){ .fd = -1 };
}

#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/paths.h"
#include "sidecar/core/log.h"
#include "sidecar/home.h"

#define LOCK_NAME "lock"
#define MAX_NAMED_STRAYS 100

/* The plain files that we keep, or that SQLite keeps for us. */
static const char *const own_files[] = { LOCK_NAME, CN_DATABASE_NAME,
	CN_DATABASE_NAME "-wal", CN_DATABASE_NAME "-shm", CN_DATABASE_NAME "-journal" };

static bool
make_folders(const char *home, struct cn_fault *fault)
{
	char *path = strdup(home);
	struct stat status;
	bool made = true;

	if (path == NULL)
		return cn_fail_memory(fault);
	for (size_t end = 0; made && home[end] != '\0'; path[end] = home[end]) {
		end += 1 + strcspn(home + end + 1, "/");
		path[end] = '\0';
		if (stat(path, &status) == -1 && mkdir(path, 0700) == -1 &&
		    errno != EEXIST)
			made = cn_fail(fault, CN_UNAVAILABLE, "cannot create %s: %s",
			    path, strerror(errno));
	}
	free(path);
	return made;
}

/* SQLite would wait for ever on a pipe, and delete a link, under one of its names. */
static bool
check_own_files(int folder, const char *home, struct cn_fault *fault)
{
	struct stat status;

	for (size_t i = 0; i < CN_COUNT(own_files); i++) {
		if (fstatat(folder, own_files[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !S_ISREG(status.st_mode))
			return cn_fail(fault, CN_UNAVAILABLE,
			    "%s/%s is not a plain file; move it aside, or choose another "
			    "--home",
			    home, own_files[i]);
	}
	return true;
}

static int
take_lock(int folder, const char *home, struct cn_fault *fault)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	int fd =
	    openat(folder, LOCK_NAME, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd != -1 && fcntl(fd, F_SETLK, &lock) == 0)
		return fd;
	if (fd != -1 && (errno == EAGAIN || errno == EACCES) &&
	    fcntl(fd, F_GETLK, &lock) == 0)
		cn_fault_set(fault, CN_UNAVAILABLE,
		    "another sidecar (pid %ld) is already running in %s",
		    (long)lock.l_pid, home);
	else
		cn_fault_set(fault, CN_UNAVAILABLE, "cannot lock %s/" LOCK_NAME ": %s",
		    home, strerror(errno));
	if (fd != -1)
		close(fd);
	return -1;
}

int
home_lock(const char *home, struct cn_fault *fault)
{
	if (!make_folders(home, fault))
		return -1;

	int folder = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder == -1) {
		cn_fault_set(fault, CN_UNAVAILABLE, "cannot use %s as the home: %s",
		    home, strerror(errno));
		return -1;
	}

	int fd =
	    check_own_files(folder, home, fault) ? take_lock(folder, home, fault) : -1;
	close(folder);
	return fd;
}

static bool
is_own(const char *name, const char *home, const char *socket_path)
{
	struct cn_span socket = cn_span_of(socket_path);

	for (size_t i = 0; i < CN_COUNT(own_files); i++) {
		if (strcmp(name, own_files[i]) == 0)
			return true;
	}
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
	    (cn_span_take(&socket, home) && cn_span_take(&socket, "/") &&
		cn_span_is(socket, name));
}

void
home_name_strays(const char *home, const char *socket_path)
{
	DIR *folder = opendir(home);
	const struct dirent *entry;
	size_t count = 0;

	if (folder == NULL) {
		log_line("cannot list %s: %s", home, strerror(errno));
		return;
	}
	while ((entry = readdir(folder)) != NULL) {
		if (!is_own(entry->d_name, home, socket_path) &&
		    ++count <= MAX_NAMED_STRAYS)
			log_line("ignoring %s/%s", home, entry->d_name);
	}
	if (count > MAX_NAMED_STRAYS)
		log_line(
		    "ignoring %zu more files in %s", count - MAX_NAMED_STRAYS, home);
	closedir(folder);
}

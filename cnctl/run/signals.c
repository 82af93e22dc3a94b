/* With valid arguments, as here, none of the calls that set up signals can fail. */
#include "config.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cnctl/run/signals.h"
#include "lib/os/process.h"

#define EXIT_BY_SIGNAL 128

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
	SIGALRM };

static sigset_t first_mask;
static sigset_t to_default;
static bool ignored_children;
static volatile sig_atomic_t outlet = -1;

static void
on_signal(int number, siginfo_t *info, void *context)
{
	struct caught caught = { number, cn_signal_is_from_kernel(info) };
	int saved = errno;

	/* A pipe that is full has enough to say. */
	(void)context;
	if (write(outlet, &caught, sizeof(caught)) == -1)
		errno = saved;
}

void
signals_hold(const sigset_t *ignored_by_us)
{
	sigset_t held;

	sigemptyset(&held);
	for (size_t i = 0; i < CN_COUNT(passed_on); i++)
		sigaddset(&held, passed_on[i]);
	sigaddset(&held, SIGCHLD);
	sigaddset(&held, SIGURG);

	/*
	 * This one stays held, so that the terminal can be handed over and taken back.
	 */
	sigaddset(&held, SIGTTOU);
	sigprocmask(SIG_BLOCK, &held, &first_mask);
	to_default = *ignored_by_us;

	/* While this is ignored, no child leaves a status to collect. */
	ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

static void
catch_one(int number, sigset_t *caught)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
	sigaddset(caught, number);
}

void
signals_catch(int fd, int own)
{
	sigset_t caught;

	/* Even one that is ignored: the job may have set a handler of its own. */
	outlet = fd;
	sigemptyset(&caught);
	for (size_t i = 0; i < CN_COUNT(passed_on); i++)
		catch_one(passed_on[i], &caught);
	catch_one(own, &caught);
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

void
signals_restore(void)
{
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&to_default, number) == 1)
			(void)signal(number, SIG_DFL);
	}
	if (ignored_children)
		(void)signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &first_mask, NULL);
}

bool
signals_next(int fd, struct caught *caught)
{
	return read(fd, caught, sizeof(*caught)) == sizeof(*caught);
}

void
signals_die(int number)
{
	sigset_t just_that;

	/* At worst there is a core of ours as well as the job's. */
	(void)setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	(void)signal(number, SIG_DFL);
	sigemptyset(&just_that);
	sigaddset(&just_that, number);
	sigprocmask(SIG_UNBLOCK, &just_that, NULL);
	(void)raise(number);
	_exit(EXIT_BY_SIGNAL + number);
}

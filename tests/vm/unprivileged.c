// SPDX-License-Identifier: MIT
/* Preloaded into virtiofsd when it runs as an ordinary user, in a user namespace. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The guest's overlayfs asks for O_NOATIME, which only a file's owner may have. */
int openat64(int folder, const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list rest;

	va_start(rest, flags);
	if (flags & O_CREAT)
		mode = va_arg(rest, mode_t);
	va_end(rest);
	return syscall(SYS_openat, folder, path, flags & ~O_NOATIME, mode);
}

/* The fortified form of the same, for calls without a mode. */
int __openat64_2(int folder, const char *path, int flags)
{
	return openat64(folder, path, flags, 0);
}

/* It drops root's groups at start. These are the user's own, and cannot be dropped here. */
int setgroups(size_t count, const gid_t *groups)
{
	return 0;
}

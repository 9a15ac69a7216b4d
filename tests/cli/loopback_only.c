// SPDX-License-Identifier: MIT
/*
 * Preloaded into debuginfod, which in Debian 12 has no option for the address
 * that it listens on, so that other machines cannot reach a test's server.
 */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size)
{
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;

	if (address->sa_family == AF_INET) {
		v4 = *(const struct sockaddr_in *)address;
		inet_pton(AF_INET, "127.0.0.1", &v4.sin_addr);
		address = (const struct sockaddr *)&v4;
	} else if (address->sa_family == AF_INET6) {
		v6 = *(const struct sockaddr_in6 *)address;
		inet_pton(AF_INET6, "::ffff:127.0.0.1", &v6.sin6_addr);
		address = (const struct sockaddr *)&v6;
	}
	return syscall(SYS_bind, fd, address, size);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A 32-bit program that writes a compat_report about the device on its standard input. It has no
 * C library, because Debian's 32-bit one cannot be installed beside a cross compiler.
 */

#include "compat_report.h"

/* i386 and ARM agree on these. */
enum { CALL_EXIT = 1, CALL_WRITE = 4, CALL_IOCTL = 54 };

static long system_call(long number, long first, long second, long third)
{
#ifdef __i386__
	asm volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
	return number;
#else
	register long r7 asm("r7") = number;
	register long r0 asm("r0") = first;
	register long r1 asm("r1") = second;
	register long r2 asm("r2") = third;

	asm volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
	return r0;
#endif
}

static int ask(int device, unsigned long command, void *argument)
{
	return system_call(CALL_IOCTL, device, command, (long)argument);
}

void _start(void)
{
	static struct compat_report report;
	int result = fill_report(ask, 0, &report);

	_Static_assert(sizeof(void *) == 4, "this must be a 32-bit program");
	system_call(CALL_WRITE, 1, (long)&report, sizeof(report));
	system_call(CALL_EXIT, -result, 0, 0);
}

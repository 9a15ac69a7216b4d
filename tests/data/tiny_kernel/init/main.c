// SPDX-License-Identifier: MIT
#include <linux/tiny.h>

const char linux_banner[] = "Linux version " RELEASE " (builder@example) #1\n";
volatile int counter;

noinline void callee(int value)
{
	counter += value; /* at: callee */
}

noinline void start_kernel(int value)
{
	outer(value); /* at: start_kernel */
#ifdef PATCHED
	counter *= value;
	counter ^= value;
	counter /= value;
#endif
}

__attribute__((weak)) void weak_hook(void)
{
	counter = 11; /* at: weak_hook */
}

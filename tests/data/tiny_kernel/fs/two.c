// SPDX-License-Identifier: MIT
#include <linux/tiny.h>

/* The same size as its namesake. */
static noinline void twin(void)
{
	counter = 2; /* at: twin two */
}

/* Not the same size as its namesake. */
static noinline void cousin(int value)
{
	counter = value; /* at: cousin two */
	counter *= value;
	counter /= value;
	counter ^= value;
}

noinline void last_of_two(void)
{
	counter = 5;
}

// SPDX-License-Identifier: MIT
#include <linux/tiny.h>

/* The same size as its namesake. */
static noinline void twin(void)
{
	counter = 1; /* at: twin one */
}

/* Not the same size as its namesake. */
static noinline void cousin(int value)
{
	counter = value; /* at: cousin one */
}

noinline void last_of_one(void)
{
	counter = 4;
}

/* SPDX-License-Identifier: MIT */
#ifndef RELEASE
#define RELEASE "9.9.9-tiny-amd64"
#endif

#define noinline __attribute__((noinline, used))
#define always_inline inline __attribute__((always_inline))

extern volatile int counter;
void callee(int value);

static always_inline void inner(int value)
{
	callee(value); /* at: inner */
}

static always_inline void outer(int value)
{
	inner(value + 1); /* at: outer */
	counter = 7; /* at: after inner */
}

/* Each file that includes this has a copy. */
static noinline void from_header(void)
{
	counter = 3; /* at: from_header */
}

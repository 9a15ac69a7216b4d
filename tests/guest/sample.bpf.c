// SPDX-License-Identifier: MIT
/* A program with line records and a subprogram. It is loaded, and never attached. */

static __attribute__((noinline)) int scramble(int value)
{
	return value * 0x1234567 + 5; /* at: scramble */
}

__attribute__((section("socket"), used)) int sample(volatile int *packet_length)
{
	return scramble(*packet_length) ^ 0x7654321; /* at: sample */
}

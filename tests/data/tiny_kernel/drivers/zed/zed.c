// SPDX-License-Identifier: MIT
#include <linux/tiny.h>

__attribute__((used, section(".modinfo"))) static const char vermagic[] = "vermagic=" RELEASE " SMP";

noinline void zed_read(int value)
{
	outer(value); /* at: zed_read */
}

/* In the file, this starts at zero as .text does. */
__attribute__((section(".init.text"))) noinline void zed_init(void)
{
	counter = 21; /* at: zed_init */
}

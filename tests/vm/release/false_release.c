// SPDX-License-Identifier: GPL-2.0-only
/* Changes the release in uname(), /proc/version and /proc/sys/kernel/osrelease. */
#include <linux/module.h>
#include <linux/string.h>
#include <linux/utsname.h>

static char release[__NEW_UTS_LEN + 1];
module_param_string(release, release, sizeof(release), 0);

static int __init false_release_init(void)
{
	memcpy(init_utsname()->release, release, sizeof(release));
	return 0;
}
module_init(false_release_init);

/* With no code that stays, /proc/modules would give this module no address. */
static void __exit false_release_exit(void)
{
}
module_exit(false_release_exit);

MODULE_DESCRIPTION("Makes a test kernel report another release");
MODULE_LICENSE("GPL");

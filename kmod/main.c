// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the module's parts. */

#include <linux/init.h>
#include <linux/module.h>

#include "ksymres.h"

static int __init ksymres_init(void)
{
	int err;

	err = ksymres_tracking_init();
	if (err)
		return err;

	err = ksymres_netlink_init();
	if (err)
		goto exit_tracking;

	err = ksymres_ioctl_init();
	if (err)
		goto exit_netlink;

	return 0;

exit_netlink:
	ksymres_netlink_exit();
exit_tracking:
	ksymres_tracking_exit();
	return err;
}

static void __exit ksymres_exit(void)
{
	ksymres_ioctl_exit();
	ksymres_netlink_exit();
	ksymres_tracking_exit();
}

module_init(ksymres_init);
module_exit(ksymres_exit);

MODULE_DESCRIPTION("Names kernel addresses for user space, as %pS does");
MODULE_LICENSE("GPL");
MODULE_VERSION(KSYMRES_VERSION);

// SPDX-License-Identifier: GPL-2.0-only
/* Who may ask: nobody from whom /proc/kallsyms would hide addresses. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ksymres.h"

/*
 * kptr_restrict is not exported, but %pK obeys it: at level 2 it prints zeros.
 * It also does at level 1 for a set-user-ID caller, who is thus refused too.
 */
static bool pointers_are_hidden(void)
{
	char text[2 * sizeof(void *) + 1];

	snprintf(text, sizeof(text), "%pK", THIS_MODULE);
	return text[strspn(text, "0")] == '\0';
}

/*
 * Both the caller and whoever opened the file must pass. Otherwise a user could
 * hand a socket to a privileged program as its output, and read the replies.
 */
int ksymres_check_access(const struct file *opened)
{
	if (!file_ns_capable(opened, &init_user_ns, CAP_SYSLOG) || !capable(CAP_SYSLOG))
		return -EPERM;

	return pointers_are_hidden() ? -EPERM : 0;
}

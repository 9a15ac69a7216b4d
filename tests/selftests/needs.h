/* SPDX-License-Identifier: GPL-2.0-only */
/* The harness, and the reasons for which a test is skipped. */
#ifndef KSYMRES_SELFTEST_NEEDS_H
#define KSYMRES_SELFTEST_NEEDS_H

#include <kselftest_harness.h>

#include "support.h"

/* Why the tests cannot run on this machine, or NULL. */
static inline const char *obstacle(bool needs_fixtures)
{
	if (access("/sys/module/ksymres", F_OK))
		return "ksymres is not loaded";
	if (geteuid())
		return "this needs root";
	if (needs_fixtures && !fixture_path(FIXTURE_MODULE))
		return "set KSYMRES_FIXTURE_KO";
	return NULL;
}

#endif /* KSYMRES_SELFTEST_NEEDS_H */

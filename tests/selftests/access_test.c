// SPDX-License-Identifier: GPL-2.0-only
/* The access rule at each level of kernel.kptr_restrict, which is put back afterwards. */

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "genl.h"
#include "needs.h"

#define KPTR_RESTRICT	"/proc/sys/kernel/kptr_restrict"
#define BIT(number)	(1ULL << (number))
#define EVERYTHING	(~0ULL)

FIXTURE(access) {
	char saved_level[8];
};

FIXTURE_VARIANT(access) {
	const char *level;
	int with_syslog;
};

FIXTURE_VARIANT_ADD(access, level_0) { "0", 0 };
FIXTURE_VARIANT_ADD(access, level_1) { "1", 0 };
FIXTURE_VARIANT_ADD(access, level_2) { "2", -EPERM };

FIXTURE_SETUP(access)
{
	int file;

	if (obstacle(false))
		SKIP(return, "%s", obstacle(false));

	file = open(KPTR_RESTRICT, O_RDONLY);
	ASSERT_GT(read(file, self->saved_level, sizeof(self->saved_level) - 1), 0);
	ASSERT_EQ(0, write_text(KPTR_RESTRICT, variant->level));
}

/* The parent still has the privilege that the test gave up. */
FIXTURE_TEARDOWN_PARENT(access)
{
	EXPECT_EQ(0, write_text(KPTR_RESTRICT, self->saved_level));
}

static int set_effective(__u64 capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	if (syscall(SYS_capget, &header, sets))
		return -errno;
	sets[0].effective = sets[0].permitted & capabilities;
	sets[1].effective = sets[1].permitted & (capabilities >> 32);
	return syscall(SYS_capset, &header, sets) ? -errno : 0;
}

static void expect_netlink(struct __test_metadata *_metadata, const struct genl_client *client,
			   int result)
{
	static struct genl_message message;
	const __u64 address = 0;

	genl_start(&message, client, KSYMRES_CMD_INFO);
	EXPECT_EQ(result, genl_call(client, &message));
	genl_start(&message, client, KSYMRES_CMD_RESOLVE);
	genl_put(&message, KSYMRES_ATTR_ADDRESSES, &address, sizeof(address));
	EXPECT_EQ(result, genl_call(client, &message));
}

static void expect_everywhere(struct __test_metadata *_metadata, int result)
{
	struct genl_client client;
	int device = open_device();

	EXPECT_EQ(result, device < 0 ? device : 0);
	ASSERT_EQ(0, genl_open(&client));
	expect_netlink(_metadata, &client, result);
	EXPECT_EQ(0, genl_join(&client));
}

TEST_F(access, cap_syslog_is_enough)
{
	ASSERT_EQ(0, set_effective(BIT(CAP_SYSLOG)));
	expect_everywhere(_metadata, variant->with_syslog);
}

TEST_F(access, all_other_capabilities_are_not)
{
	ASSERT_EQ(0, set_effective(~BIT(CAP_SYSLOG)));
	expect_everywhere(_metadata, -EPERM);
}

TEST_F(access, nor_is_cap_syslog_in_a_user_namespace)
{
	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	expect_everywhere(_metadata, -EPERM);
}

TEST_F(access, socket_opened_without_privilege)
{
	struct genl_client client;

	ASSERT_EQ(0, set_effective(0));
	ASSERT_EQ(0, genl_open(&client));
	ASSERT_EQ(0, set_effective(EVERYTHING));
	expect_netlink(_metadata, &client, -EPERM);
}

TEST_F(access, socket_used_without_privilege)
{
	struct genl_client client;

	ASSERT_EQ(0, genl_open(&client));
	ASSERT_EQ(0, set_effective(0));
	expect_netlink(_metadata, &client, -EPERM);
}

/* As with /proc/kallsyms, a tracer may open it and then drop its privilege. */
TEST_F(access, device_is_checked_at_open_only)
{
	struct ksymres_ioc_info info;
	int device;

	ASSERT_EQ(0, write_text(KPTR_RESTRICT, "1"));
	device = open_device();
	ASSERT_EQ(0, write_text(KPTR_RESTRICT, variant->level));
	ASSERT_EQ(0, set_effective(0));
	EXPECT_EQ(0, call(device, KSYMRES_IOC_INFO, &info));
}

TEST_HARNESS_MAIN

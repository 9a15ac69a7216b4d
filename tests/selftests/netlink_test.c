// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family. Its answers must be those of the ioctl. */

#include <sched.h>
#include <sys/socket.h>

#include "genl.h"
#include "needs.h"

static struct genl_message message;

FIXTURE(netlink) {
	int fd;
	struct ksymres_ioc_info info;
	struct genl_client client;
};

FIXTURE_SETUP(netlink)
{
	if (obstacle(false))
		SKIP(return, "%s", obstacle(false));

	self->fd = open_device();
	self->info = device_info(self->fd);
	ASSERT_EQ(0, genl_open(&self->client));
}

FIXTURE_TEARDOWN(netlink)
{
	close(self->client.socket);
	close(self->fd);
}

static void start_resolve(const FIXTURE_DATA(netlink) *self, const __u64 *addresses, size_t size)
{
	genl_start(&message, &self->client, KSYMRES_CMD_RESOLVE);
	genl_put(&message, KSYMRES_ATTR_ADDRESSES, addresses, size);
}

/* Returns how many addresses were answered. */
static size_t compare_with_ioctl(struct __test_metadata *_metadata, FIXTURE_DATA(netlink) *self,
				 struct batch *batch)
{
	size_t answers_size = 0, strings_size = 0, answered;
	const void *answers, *strings;

	start_resolve(self, batch->addresses, batch->request.count * sizeof(__u64));
	if (batch->request.flags)
		genl_put(&message, KSYMRES_ATTR_FLAGS, &batch->request.flags, sizeof(__u32));
	ASSERT_EQ(0, genl_call(&self->client, &message));
	EXPECT_LE(message.header.nlmsg_len, KSYMRES_GENL_MAX_REPLY);
	EXPECT_EQ(KSYMRES_CMD_RESOLVE, message.generic.cmd);
	EXPECT_EQ(self->info.generation, genl_number(&message, KSYMRES_ATTR_GENERATION));

	answers = genl_get(&message, KSYMRES_ATTR_ANSWERS, &answers_size);
	strings = genl_get(&message, KSYMRES_ATTR_STRINGS, &strings_size);
	ASSERT_TRUE(answers && strings);
	ASSERT_EQ(0, answers_size % sizeof(*batch->answers));
	answered = answers_size / sizeof(*batch->answers);

	batch->request.count = answered;
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch->request));
	EXPECT_EQ(0, memcmp(answers, batch->answers, answers_size));
	EXPECT_EQ(0, memcmp(strings, batch->strings, strings_size));
	EXPECT_TRUE(is_filled(batch->strings + strings_size, 1, POISON));
	return answered;
}

TEST_F(netlink, info)
{
	genl_start(&message, &self->client, KSYMRES_CMD_INFO);
	ASSERT_EQ(0, genl_call(&self->client, &message));
	EXPECT_EQ(KSYMRES_CMD_INFO, message.generic.cmd);
	EXPECT_EQ(KSYMRES_ABI_VERSION, genl_number(&message, KSYMRES_ATTR_ABI_VERSION));
	EXPECT_EQ(self->info.max_batch, genl_number(&message, KSYMRES_ATTR_MAX_BATCH));
	EXPECT_EQ(self->info.generation, genl_number(&message, KSYMRES_ATTR_GENERATION));
	EXPECT_EQ(self->info.core_address, genl_number(&message, KSYMRES_ATTR_CORE_ADDRESS));
}

TEST_F(netlink, resolve)
{
	struct ksymres_module_record own;

	ASSERT_EQ(0, find_module(self->fd, "ksymres", &own));
	for (__u32 flags = 0; flags <= KSYMRES_REQUEST_BACKTRACE; flags++) {
		struct batch batch = new_batch(3, self->info.core_address);

		batch.addresses[1] = 0;
		batch.addresses[2] = own.regions[KSYMRES_MEM_TEXT].start + 0x40;
		batch.request.flags = flags;
		EXPECT_EQ(3, compare_with_ioctl(_metadata, self, &batch));
	}
}

TEST_F(netlink, full_batch_fills_one_reply)
{
	const __u64 addresses[] = { self->info.core_address, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		struct batch batch = new_batch(self->info.max_batch, addresses[i]);

		EXPECT_GT(compare_with_ioctl(_metadata, self, &batch), 0);
		EXPECT_GT(message.header.nlmsg_len, KSYMRES_GENL_MAX_REPLY - LINE_SIZE);
	}
}

TEST_F(netlink, too_many_addresses)
{
	struct batch batch = new_batch(self->info.max_batch + 1, 0);

	start_resolve(self, batch.addresses, batch.request.count * sizeof(__u64));
	EXPECT_EQ(-E2BIG, genl_call(&self->client, &message));
	EXPECT_EQ(-EAGAIN, genl_receive(&self->client, &message));
}

static void expect_invalid(struct __test_metadata *_metadata, const FIXTURE_DATA(netlink) *self)
{
	EXPECT_EQ(-EINVAL, genl_call(&self->client, &message));
	EXPECT_EQ(-EAGAIN, genl_receive(&self->client, &message));
}

TEST_F(netlink, missing_or_ragged_addresses)
{
	const __u64 addresses[2] = {};

	genl_start(&message, &self->client, KSYMRES_CMD_RESOLVE);
	expect_invalid(_metadata, self);

	for (size_t size = 0; size < sizeof(addresses); size++) {
		if (size == sizeof(__u64))
			continue;
		start_resolve(self, addresses, size);
		expect_invalid(_metadata, self);
	}
}

TEST_F(netlink, bad_flags)
{
	const __u64 zero = 0;

	for (__u32 flags = KSYMRES_REQUEST_BACKTRACE << 1; flags; flags <<= 1) {
		start_resolve(self, &zero, sizeof(zero));
		genl_put(&message, KSYMRES_ATTR_FLAGS, &flags, sizeof(flags));
		expect_invalid(_metadata, self);
	}

	for (size_t size = 2; size <= 8; size += 6) {
		start_resolve(self, &zero, sizeof(zero));
		genl_put(&message, KSYMRES_ATTR_FLAGS, &zero, size);
		expect_invalid(_metadata, self);
	}
}

TEST_F(netlink, unknown_attributes)
{
	const __u64 zero = 0;

	for (int type = 0; type <= KSYMRES_ATTR_MAX + 1; type++) {
		genl_start(&message, &self->client, KSYMRES_CMD_INFO);
		genl_put(&message, type, &zero, sizeof(__u32));
		expect_invalid(_metadata, self);

		if (type == KSYMRES_ATTR_FLAGS || type == KSYMRES_ATTR_ADDRESSES)
			continue;
		start_resolve(self, &zero, sizeof(zero));
		genl_put(&message, type, &zero, sizeof(__u32));
		expect_invalid(_metadata, self);
	}
}

TEST_F(netlink, attribute_longer_than_its_message)
{
	const __u64 addresses[2] = {};

	start_resolve(self, addresses, sizeof(addresses));
	message.header.nlmsg_len -= sizeof(__u64);
	expect_invalid(_metadata, self);
}

TEST_F(netlink, no_other_commands_and_no_dumps)
{
	for (int command = 0; command <= KSYMRES_CMD_MODULE_UNLOADED + 1; command++) {
		genl_start(&message, &self->client, command);
		if (command == KSYMRES_CMD_INFO || command == KSYMRES_CMD_RESOLVE)
			message.header.nlmsg_flags |= NLM_F_DUMP;
		EXPECT_EQ(-EOPNOTSUPP, genl_call(&self->client, &message));
	}
}

static void expect_event(struct __test_metadata *_metadata, FIXTURE_DATA(netlink) *self,
			 int command)
{
	size_t attributes = NLA_ALIGN(NLA_HDRLEN + sizeof(FIXTURE_OTHER_MODULE)) + NLA_HDRLEN + 8;

	ASSERT_EQ(0, genl_receive(&self->client, &message));
	EXPECT_EQ(command, message.generic.cmd);
	EXPECT_STREQ(FIXTURE_OTHER_MODULE, genl_get(&message, KSYMRES_ATTR_MODULE, NULL) ?: "");
	EXPECT_EQ(device_info(self->fd).generation, genl_number(&message, KSYMRES_ATTR_GENERATION));
	/* There is room for padding, but for no address. */
	EXPECT_LE(message.header.nlmsg_len, NLMSG_HDRLEN + GENL_HDRLEN + attributes + NLA_HDRLEN);
	EXPECT_EQ(-EAGAIN, genl_receive(&self->client, &message));
}

static void expect_load_and_unload(struct __test_metadata *_metadata, FIXTURE_DATA(netlink) *self)
{
	ASSERT_EQ(0, genl_join(&self->client));
	ASSERT_EQ(0, load_fixture(FIXTURE_OTHER_MODULE, ""));
	expect_event(_metadata, self, KSYMRES_CMD_MODULE_LOADED);
	ASSERT_EQ(0, unload_fixture(FIXTURE_OTHER_MODULE));
	expect_event(_metadata, self, KSYMRES_CMD_MODULE_UNLOADED);
}

TEST_F(netlink, events)
{
	if (obstacle(true))
		SKIP(return, "%s", obstacle(true));

	expect_load_and_unload(_metadata, self);
	ASSERT_EQ(-ENODEV, load_fixture(FIXTURE_OTHER_MODULE, "fail_init=1"));
	expect_event(_metadata, self, KSYMRES_CMD_MODULE_UNLOADED);
}

TEST_F(netlink, events_reach_other_network_namespaces)
{
	if (obstacle(true))
		SKIP(return, "%s", obstacle(true));

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, genl_open(&self->client));
	expect_load_and_unload(_metadata, self);
}

TEST_F(netlink, slow_listener_learns_of_its_loss)
{
	const int least = 1;

	if (obstacle(true))
		SKIP(return, "%s", obstacle(true));

	ASSERT_EQ(0, setsockopt(self->client.socket, SOL_SOCKET, SO_RCVBUF, &least, sizeof(least)));
	ASSERT_EQ(0, genl_join(&self->client));
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, load_fixture(FIXTURE_OTHER_MODULE, ""));
		ASSERT_EQ(0, unload_fixture(FIXTURE_OTHER_MODULE));
	}
	EXPECT_EQ(-ENOBUFS, genl_receive(&self->client, &message));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Valid requests with random damage. Each must give a documented result, and the kernel must
 * stay quiet, which tests/vm/run checks. KSYMRES_RANDOM_SEED and KSYMRES_RANDOM_ROUNDS vary it.
 */

#include "genl.h"
#include "needs.h"

#define MAX_COUNT	64
#define ARENA_SIZE	(128 * 1024)
/* Between the arena and all else that is mapped, further than any request can write. */
#define MOAT_SIZE	(16 * 1024 * 1024)

static const __u64 bad_pointers[] = BAD_POINTERS;

FIXTURE(random) {
	int fd;
	unsigned long rounds;
	__u64 core_address;
	struct ksymres_module_record own;
	char *arena;
};

static unsigned long setting(const char *name, unsigned long otherwise)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 0) : otherwise;
}

FIXTURE_SETUP(random)
{
	unsigned long seed = setting("KSYMRES_RANDOM_SEED", 1);

	if (obstacle(false))
		SKIP(return, "%s", obstacle(false));

	TH_LOG("seed %lu", seed);
	srandom(seed);
	self->rounds = setting("KSYMRES_RANDOM_ROUNDS", 2000);
	self->fd = open_device();
	self->core_address = device_info(self->fd).core_address;
	ASSERT_EQ(0, find_module(self->fd, "ksymres", &self->own));

	self->arena = mmap(NULL, ARENA_SIZE + MOAT_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	ASSERT_EQ(0, mprotect(self->arena, ARENA_SIZE, PROT_READ | PROT_WRITE));
}

FIXTURE_TEARDOWN(random)
{
	close(self->fd);
}

static bool one_in(int chances)
{
	return random() % chances == 0;
}

static __u64 random_address(const FIXTURE_DATA(random) *self)
{
	__u64 region = self->own.regions[random() % KSYMRES_MEM_SLOTS].start;

	if (one_in(3))
		return region + random() % 0x3000 - 16;
	if (one_in(4))
		return (__u64)random() << 33 ^ random();
	return self->core_address + random() % (1 << 26) - (1 << 25);
}

/* Often unaligned, overlapping another array, or close to the arena's end. */
static __u64 random_pointer(const FIXTURE_DATA(random) *self)
{
	if (one_in(12))
		return bad_pointers[random() % ARRAY_SIZE(bad_pointers)];
	if (one_in(6))
		return POINTER(self->arena) + ARENA_SIZE - random() % 256;
	return POINTER(self->arena) + random() % (ARENA_SIZE / 2);
}

static __u32 random_size(__u32 usual)
{
	if (one_in(10))
		return ~0U >> random() % 32;
	return random() % (usual + 1);
}

static __u64 usually_zero(void)
{
	return one_in(20) ? 1ULL << random() % 64 : 0;
}

union request {
	struct ksymres_ioc_resolve resolve;
	struct ksymres_ioc_modules modules;
	struct ksymres_ioc_symbols symbols;
};

static unsigned long random_request(const FIXTURE_DATA(random) *self, union request *request)
{
	static __u64 addresses[8192];

	memset(request, 0, sizeof(*request));
	if (one_in(4)) {
		request->modules.records = random_pointer(self);
		request->modules.capacity = random_size(MAX_COUNT);
		request->modules.reserved[random() % 2] = usually_zero();
		return KSYMRES_IOC_MODULES;
	}
	if (one_in(3)) {
		memset(request->symbols.module, random(), sizeof(request->symbols.module));
		if (!one_in(4))
			memcpy(request->symbols.module, "ksymres", sizeof("ksymres"));
		if (one_in(4))
			request->symbols.module[random() % 7] = '\0';
		request->symbols.records = random_pointer(self);
		request->symbols.strings = random_pointer(self);
		request->symbols.capacity = random_size(2000);
		request->symbols.strings_capacity = random_size(40000);
		request->symbols.reserved[random() % 2] = usually_zero();
		return KSYMRES_IOC_SYMBOLS;
	}

	for (int i = 0; i < MAX_COUNT; i++)
		addresses[i] = random_address(self);
	request->resolve.addresses = one_in(8) ? random_pointer(self) : POINTER(addresses);
	request->resolve.answers = random_pointer(self);
	request->resolve.strings = random_pointer(self);
	request->resolve.count = random_size(MAX_COUNT);
	request->resolve.flags = random() % 2 | usually_zero();
	request->resolve.strings_size = random_size(one_in(4) ? 16 : 2000);
	request->resolve.reserved[random() % 2] = usually_zero();
	return KSYMRES_IOC_RESOLVE;
}

/* Every result must be one of @documented, and the damage must have reached each of those. */
static void check_results(struct __test_metadata *_metadata, const unsigned long *seen,
			  const int *documented, size_t count, unsigned long rounds)
{
	unsigned long total = 0;

	for (size_t i = 0; i < count; i++) {
		EXPECT_NE(0, seen[documented[i]])
			TH_LOG("never saw errno %d", documented[i]);
		total += seen[documented[i]];
	}
	EXPECT_EQ(rounds, total);
}

TEST_F_TIMEOUT(random, ioctls, 1200)
{
	static const int documented[] = { 0, EFAULT, EINVAL, E2BIG, ENOSPC, ENOENT };
	unsigned long seen[256] = {};

	for (unsigned long round = 0; round < self->rounds; round++) {
		union request request, before;
		unsigned long command = random_request(self, &request);
		int result;

		memcpy(&before, &request, sizeof(request));
		result = call(self->fd, command, &request);
		ASSERT_LT(-result + 0U, ARRAY_SIZE(seen));
		seen[-result]++;
		if (result)
			ASSERT_EQ(0, memcmp(&before, &request, sizeof(request)));
		if (!result && command == KSYMRES_IOC_RESOLVE)
			ASSERT_LE(request.resolve.answered, request.resolve.count);
	}
	check_results(_metadata, seen, documented, ARRAY_SIZE(documented), self->rounds);
}

static void random_message(const FIXTURE_DATA(random) *self, const struct genl_client *client,
			   struct genl_message *message)
{
	size_t size = one_in(40) ? 8 * 5000 : one_in(10) ? random() % 64 : 8 * (random() % 64);
	__u32 flags = random() % 2 | usually_zero();
	static __u64 addresses[5000];

	for (int i = 0; i < MAX_COUNT; i++)
		addresses[i] = random_address(self);

	genl_start(message, client, one_in(5) ? random() % 8 : KSYMRES_CMD_RESOLVE);
	if (one_in(8))
		genl_put(message, random() % 16, addresses, random() % 16);
	if (one_in(2))
		genl_put(message, KSYMRES_ATTR_FLAGS, &flags, sizeof(flags));
	if (!one_in(8))
		genl_put(message, KSYMRES_ATTR_ADDRESSES, addresses, size);
	if (one_in(4))
		message->attributes[random() % 16] ^= 1 << random() % 8;
}

TEST_F_TIMEOUT(random, netlink, 1200)
{
	static const int documented[] = { 0, EINVAL, E2BIG, EOPNOTSUPP };
	static struct genl_message message;
	unsigned long seen[256] = {};
	struct genl_client client;

	ASSERT_EQ(0, genl_open(&client));
	for (unsigned long round = 0; round < self->rounds; round++) {
		int result;

		random_message(self, &client, &message);
		result = genl_call(&client, &message);
		ASSERT_LT(-result + 0U, ARRAY_SIZE(seen));
		seen[-result]++;
		if (!result)
			ASSERT_LE(message.header.nlmsg_len, KSYMRES_GENL_MAX_REPLY);
	}
	check_results(_metadata, seen, documented, ARRAY_SIZE(documented), self->rounds);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* The device itself, KSYMRES_IOC_INFO and KSYMRES_IOC_RESOLVE. */

#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "needs.h"

static const __u64 bad_pointers[] = BAD_POINTERS;
static const unsigned long commands[] = {
	KSYMRES_IOC_INFO, KSYMRES_IOC_RESOLVE, KSYMRES_IOC_MODULES, KSYMRES_IOC_SYMBOLS,
};

FIXTURE(device) {
	int fd;
	struct ksymres_ioc_info info;
	/* Four times info.core_address, not yet asked, and what its answers would be. */
	struct batch batch, expected;
};

FIXTURE_SETUP(device)
{
	if (obstacle(false))
		SKIP(return, "%s", obstacle(false));

	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	self->info = device_info(self->fd);
	self->batch = new_batch(4, self->info.core_address);
	self->expected = new_batch(4, self->info.core_address);
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &self->expected.request));
}

FIXTURE_TEARDOWN(device)
{
	close(self->fd);
}

/* The call must fail, leave its argument alone, and write no more than @whole whole answers. */
static void expect_failure(struct __test_metadata *_metadata, FIXTURE_DATA(device) *self,
			   struct ksymres_ioc_resolve request, int error, unsigned int whole)
{
	const struct ksymres_ioc_resolve before = request;
	struct ksymres_answer *answers = self->batch.answers;

	memset(answers, POISON, 4 * sizeof(*answers));
	EXPECT_EQ(-error, call(self->fd, KSYMRES_IOC_RESOLVE, &request));
	EXPECT_EQ(0, memcmp(&before, &request, sizeof(request)));
	for (unsigned int i = 0; i < 4; i++) {
		if (is_filled(&answers[i], sizeof(*answers), POISON))
			continue;
		EXPECT_LT(i, whole);
		EXPECT_EQ(0, memcmp(&answers[i], &self->expected.answers[i], sizeof(*answers)));
	}
}

TEST_F(device, is_private_to_root_and_has_only_ioctls)
{
	struct stat status;
	char byte;

	ASSERT_EQ(0, fstat(self->fd, &status));
	EXPECT_EQ(S_IFCHR | 0600, status.st_mode);
	EXPECT_EQ(0, status.st_uid);
	EXPECT_EQ(-1, read(self->fd, &byte, 1));
	EXPECT_EQ(-1, lseek(self->fd, 0, SEEK_SET));
}

TEST_F(device, unknown_commands_and_sizes)
{
	char *argument = poisoned(1024);

	EXPECT_EQ(-ENOTTY, call(self->fd, _IO(KSYMRES_IOC_TYPE, 99), argument));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(-ENOTTY, call(self->fd, commands[i] + (8 << _IOC_SIZESHIFT), argument));
		EXPECT_EQ(-ENOTTY, call(self->fd, commands[i] - (8 << _IOC_SIZESHIFT), argument));
		EXPECT_EQ(-ENOTTY, call(self->fd, commands[i] ^ IOC_IN, argument));
		EXPECT_EQ(-ENOTTY, call(self->fd, commands[i] ^ (1 << _IOC_TYPESHIFT), argument));
	}
	EXPECT_TRUE(is_filled(argument, 1024, POISON));
}

TEST_F(device, bad_argument_pointers)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		void *cut_short = before_guard_page(_IOC_SIZE(commands[i]) - 1);

		EXPECT_EQ(-EFAULT, call(self->fd, commands[i], cut_short));
		for (size_t j = 0; j < ARRAY_SIZE(bad_pointers); j++) {
			void *argument = (void *)(uintptr_t)bad_pointers[j];

			EXPECT_EQ(-EFAULT, call(self->fd, commands[i], argument));
		}
	}
}

TEST_F(device, read_only_arguments)
{
	void *info = read_only_copy(&self->info, sizeof(self->info));
	void *request = read_only_copy(&self->batch.request, sizeof(self->batch.request));

	EXPECT_EQ(-EFAULT, call(self->fd, KSYMRES_IOC_INFO, info));
	EXPECT_EQ(-EFAULT, call(self->fd, KSYMRES_IOC_RESOLVE, request));
}

TEST_F(device, info_fills_every_byte)
{
	struct ksymres_ioc_info *info = before_guard_page(sizeof(*info));

	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_INFO, info));
	EXPECT_EQ(KSYMRES_ABI_VERSION, info->abi_version);
	EXPECT_GE(info->max_batch, 256);
	EXPECT_GE(info->max_strings, 128 + KSYMRES_MODULE_NAME_SIZE - 8);
	EXPECT_EQ(self->expected.request.generation, info->generation);
	EXPECT_EQ(0, info->reserved0);
	EXPECT_TRUE(is_filled(info->reserved, sizeof(info->reserved), 0));
}

TEST_F(device, core_address_has_its_kallsyms_name)
{
	const struct ksymres_answer *answer = self->expected.answers;
	const char *name = self->expected.strings + answer->name;
	FILE *kallsyms = fopen("/proc/kallsyms", "r");
	char wanted[LINE_SIZE], line[LINE_SIZE];
	bool listed = false;

	ASSERT_EQ(KSYMRES_ANSWER_FOUND, answer->status);
	EXPECT_EQ(strlen(name), answer->name_len);
	EXPECT_LT(answer->offset, answer->size);
	EXPECT_EQ(0, answer->module | answer->module_len | answer->flags);
	EXPECT_EQ(0, answer->region | answer->region_offset);
	EXPECT_TRUE(is_filled(answer->reserved, sizeof(answer->reserved), 0));

	snprintf(wanted, sizeof(wanted), "%0*llx T %s\n", address_digits(),
		 self->info.core_address - answer->offset, name);
	ASSERT_NE(NULL, kallsyms);
	/* Link-time optimisation can make the symbol local. */
	while (!listed && fgets(line, sizeof(line), kallsyms))
		listed = !strcasecmp(line, wanted);
	EXPECT_TRUE(listed);
}

TEST_F(device, unknown_answers_are_zero_and_need_no_strings)
{
	struct batch *batch = &self->batch;

	memcpy(batch->addresses, (__u64[]){ 0, 1, POINTER(batch), ~0ULL }, 4 * sizeof(__u64));
	batch->request.strings = 0;
	batch->request.strings_size = 0;
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch->request));
	EXPECT_EQ(4, batch->request.answered);
	EXPECT_TRUE(is_filled(batch->answers, 4 * sizeof(*batch->answers), 0));
}

/* Cut to 32 bits, each of these would be a symbol on a 32-bit kernel. */
TEST_F(device, upper_half_of_an_address_counts)
{
	struct batch *batch = &self->batch;

	for (int i = 0; i < 4; i++)
		batch->addresses[i] ^= 1ULL << (32 + 7 * i);
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch->request));
	EXPECT_EQ(4, batch->request.answered);
	EXPECT_TRUE(is_filled(batch->answers, 4 * sizeof(*batch->answers), 0));
}

TEST_F(device, empty_batch_ignores_pointers_and_out_fields)
{
	struct ksymres_ioc_resolve request = { .answered = 7, .generation = 7 };

	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &request));
	EXPECT_EQ(0, request.answered);
	EXPECT_EQ(self->info.generation, request.generation);
}

TEST_F(device, batch_limit)
{
	struct batch full = new_batch(self->info.max_batch, self->info.core_address);
	struct ksymres_ioc_resolve request = self->batch.request;

	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &full.request));
	EXPECT_EQ(self->info.max_batch, full.request.answered);
	EXPECT_STREQ(self->expected.strings,
		     full.strings + full.answers[self->info.max_batch - 1].name);

	request.count = self->info.max_batch + 1;
	expect_failure(_metadata, self, request, E2BIG, 0);
	request.count = ~0U;
	expect_failure(_metadata, self, request, E2BIG, 0);
}

TEST_F(device, unknown_flags)
{
	struct ksymres_ioc_resolve request = self->batch.request;

	for (request.flags = KSYMRES_REQUEST_BACKTRACE << 1; request.flags; request.flags <<= 1)
		expect_failure(_metadata, self, request, EINVAL, 0);
}

TEST_F(device, reserved_bytes)
{
	for (size_t i = 0; i < sizeof(self->batch.request.reserved); i++) {
		struct ksymres_ioc_resolve request = self->batch.request;

		((char *)request.reserved)[i] = 1;
		expect_failure(_metadata, self, request, EINVAL, 0);
	}
}

TEST_F(device, bad_array_pointers)
{
	for (size_t i = 0; i < ARRAY_SIZE(bad_pointers); i++) {
		struct ksymres_ioc_resolve request = self->batch.request;

		request.addresses = bad_pointers[i];
		expect_failure(_metadata, self, request, EFAULT, 0);

		request = self->batch.request;
		request.answers = bad_pointers[i];
		expect_failure(_metadata, self, request, EFAULT, 0);

		request = self->batch.request;
		request.strings = bad_pointers[i];
		expect_failure(_metadata, self, request, EFAULT, 0);
	}
}

TEST_F(device, read_only_arrays)
{
	struct ksymres_ioc_resolve request = self->batch.request;
	__u64 read_only = POINTER(read_only_copy(self->batch.strings, LINE_SIZE));

	request.strings = read_only;
	expect_failure(_metadata, self, request, EFAULT, 0);

	request = self->batch.request;
	request.answers = read_only;
	expect_failure(_metadata, self, request, EFAULT, 0);
}

TEST_F(device, arrays_that_end_early)
{
	size_t two_names = 2 * (self->expected.answers->name_len + 1);
	struct ksymres_ioc_resolve request = self->batch.request;
	struct ksymres_answer *answers = before_guard_page(2 * sizeof(*answers));
	__u64 *addresses = before_guard_page(2 * sizeof(*addresses));

	memcpy(addresses, self->batch.addresses, 2 * sizeof(*addresses));
	request.addresses = POINTER(addresses);
	expect_failure(_metadata, self, request, EFAULT, 2);

	request = self->batch.request;
	request.strings = POINTER(before_guard_page(two_names + 1));
	expect_failure(_metadata, self, request, EFAULT, 2);

	request = self->batch.request;
	request.answers = POINTER(answers);
	expect_failure(_metadata, self, request, EFAULT, 0);
	EXPECT_EQ(0, memcmp(answers, self->expected.answers, 2 * sizeof(*answers)));
}

TEST_F(device, every_size_of_strings)
{
	size_t one_name = self->expected.answers->name_len + 1;
	struct batch *batch = &self->batch;

	for (size_t size = 0; size <= 4 * one_name; size++) {
		size_t fitting = size / one_name, used = fitting * one_name;

		batch->request.strings_size = size;
		if (!fitting) {
			expect_failure(_metadata, self, batch->request, ENOSPC, 0);
		} else {
			ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch->request));
			ASSERT_EQ(fitting, batch->request.answered);
		}
		EXPECT_EQ(0, memcmp(batch->strings, self->expected.strings, used));
		EXPECT_TRUE(is_filled(batch->strings + used, one_name, POISON));
		EXPECT_TRUE(is_filled(batch->answers + fitting,
				      (4 - fitting) * sizeof(*batch->answers), POISON));
	}
}

/* A full batch of the slow kind: in a module. */
static struct batch slow_batch(struct __test_metadata *_metadata, FIXTURE_DATA(device) *self)
{
	struct ksymres_module_record own;

	ASSERT_EQ(0, find_module(self->fd, "ksymres", &own));
	return new_batch(self->info.max_batch, own.regions[KSYMRES_MEM_TEXT].start + 0x40);
}

/*
 * The child's pages are all present, so only the module's own check can cut its batch short.
 * The signal may come too late in any one attempt.
 */
TEST_F(device, fatal_signal_stops_a_full_batch)
{
	struct batch batch = slow_batch(_metadata, self);
	size_t answers_size = batch.request.count * sizeof(*batch.answers);
	const __u8 *first = &batch.answers[0].status;
	const __u8 *last = &batch.answers[batch.request.count - 1].status;
	bool stopped = false;

	for (int attempt = 0; attempt < 200 && !stopped; attempt++) {
		pid_t child;

		memset(batch.answers, POISON, answers_size);
		child = fork();
		ASSERT_GE(child, 0);
		if (!child) {
			memset(batch.answers, POISON, answers_size);
			memset(batch.strings, POISON, batch.request.strings_size);
			for (size_t i = 1; i < batch.request.count; i++)
				batch.addresses[i] = batch.addresses[0];
			_exit(call(self->fd, KSYMRES_IOC_RESOLVE, &batch.request));
		}

		while (__atomic_load_n(first, __ATOMIC_RELAXED) == POISON)
			sched_yield();
		ASSERT_EQ(0, kill(child, SIGKILL));
		ASSERT_EQ(child, waitpid(child, NULL, 0));
		stopped = *last == POISON;
	}
	EXPECT_TRUE(stopped);
}

static sig_atomic_t alarms;

static void count_alarm(int number)
{
	__atomic_fetch_add(&alarms, 1, __ATOMIC_RELAXED);
}

TEST_F(device, handled_signal_does_not)
{
	const struct itimerval often = { .it_interval.tv_usec = 2000, .it_value.tv_usec = 2000 };
	const struct sigaction without_restart = { .sa_handler = count_alarm };
	struct batch batch = slow_batch(_metadata, self);

	ASSERT_EQ(0, sigaction(SIGALRM, &without_restart, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	while (__atomic_load_n(&alarms, __ATOMIC_RELAXED) < 4) {
		ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch.request));
		ASSERT_EQ(batch.request.count, batch.request.answered);
	}
}

TEST_HARNESS_MAIN

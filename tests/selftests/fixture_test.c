// SPDX-License-Identifier: GPL-2.0-only
/* Answers about known symbols, through a module's whole life, against the kernel's own text. */

#include <fcntl.h>

#include "needs.h"

#define HOLD_INIT	"/sys/module/" FIXTURE_MODULE "/parameters/hold_init"
#define HOLD_LIVE	"/sys/module/" FIXTURE_MODULE "/parameters/hold_live"

/* The fixture is held in its init function until finish_loading(). */
FIXTURE(known) {
	int fd, reference;
	pid_t loader;
	struct fixture_addresses at;
};

FIXTURE_SETUP(known)
{
	if (obstacle(true))
		SKIP(return, "%s", obstacle(true));

	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	unload_fixture(FIXTURE_MODULE);
	self->loader = fork();
	if (!self->loader)
		_exit(-load_fixture(FIXTURE_MODULE, "hold_init=1"));

	while ((self->reference = open(FIXTURE_DEVICE, O_RDONLY)) < 0) {
		ASSERT_EQ(0, waitpid(self->loader, NULL, WNOHANG));
		usleep(5000);
	}
	ASSERT_EQ(0, call(self->reference, FIXTURE_IOC_ADDRESSES, &self->at));
}

static void finish_loading(struct __test_metadata *_metadata, FIXTURE_DATA(known) *self)
{
	int status;

	ASSERT_EQ(0, write_text(HOLD_INIT, "0"));
	ASSERT_EQ(self->loader, waitpid(self->loader, &status, 0));
	ASSERT_EQ(0, status);
}

FIXTURE_TEARDOWN(known)
{
	close(self->reference);
	write_text(HOLD_INIT, "0");
	write_text(HOLD_LIVE, "0");
	waitpid(self->loader, NULL, 0);
	unload_fixture(FIXTURE_MODULE);
	unload_fixture(FIXTURE_OTHER_MODULE);
	unload_fixture(FIXTURE_OVERLONG_MODULE);
}

/* Compares @count addresses, @step apart, with %pS and %pB. */
static void compare(struct __test_metadata *_metadata, FIXTURE_DATA(known) *self, __u64 start,
		    size_t count, size_t step)
{
	__u64 word_mask = ~0ULL >> (64 - 4 * address_digits());
	struct batch batch = new_batch(count, 0);
	char *text = malloc(count * LINE_SIZE);

	batch.request.strings_size = count * LINE_SIZE;
	batch.strings = malloc(batch.request.strings_size);
	batch.request.strings = POINTER(batch.strings);
	for (size_t i = 0; i < count; i++)
		batch.addresses[i] = (start + i * step) & word_mask;

	for (const char *specifier = "SB"; *specifier; specifier++) {
		struct fixture_format format = {
			.addresses = batch.request.addresses,
			.text = POINTER(text),
			.count = count,
			.specifier = *specifier,
			.text_size = count * LINE_SIZE,
		};
		char *rest = text;

		batch.request.flags = *specifier == 'B' ? KSYMRES_REQUEST_BACKTRACE : 0;
		ASSERT_EQ(0, call(self->reference, FIXTURE_IOC_FORMAT, &format));
		ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch.request));
		ASSERT_EQ(count, batch.request.answered);
		for (size_t i = 0; i < count; i++) {
			const struct ksymres_answer *answer = &batch.answers[i];
			const char *line = strsep(&rest, "\n");

			ASSERT_STREQ(line, answer_text(batch.addresses[i], answer, batch.strings));
		}
	}
}

/* Every region that the module has now, and a little on each side. */
static void compare_regions(struct __test_metadata *_metadata, FIXTURE_DATA(known) *self)
{
	struct ksymres_module_record record;

	ASSERT_EQ(0, find_module(self->fd, FIXTURE_MODULE, &record));
	for (int i = 0; i < KSYMRES_MEM_SLOTS; i++) {
		__u64 start = record.regions[i].start, size = record.regions[i].size;

		if (!size)
			continue;
		compare(_metadata, self, start, 256, size / 256 + 1);
		compare(_metadata, self, start - 2, 5, 1);
		compare(_metadata, self, start + size - 2, 5, 1);
	}
}

static void expect_place(struct __test_metadata *_metadata, FIXTURE_DATA(known) *self,
			 __u64 address, const char *name, int region, int flags)
{
	struct ksymres_module_record record;
	struct batch batch;

	ASSERT_EQ(0, find_module(self->fd, FIXTURE_MODULE, &record));
	EXPECT_LT(address - record.regions[region].start, record.regions[region].size);

	/* %pB of the next byte is in the same symbol. */
	for (int step = 0; step <= 1; step++) {
		const struct ksymres_answer *answer;

		ASSERT_EQ(0, resolve_one(self->fd, address + step,
					 step ? KSYMRES_REQUEST_BACKTRACE : 0, &batch));
		answer = batch.answers;
		ASSERT_EQ(KSYMRES_ANSWER_FOUND, answer->status);
		EXPECT_STREQ(name, batch.strings + answer->name);
		EXPECT_STREQ(FIXTURE_MODULE, batch.strings + answer->module);
		EXPECT_EQ(strlen(name), answer->name_len);
		EXPECT_EQ(strlen(FIXTURE_MODULE), answer->module_len);
		EXPECT_EQ(step, answer->offset);
		EXPECT_EQ(region, answer->region);
		EXPECT_EQ(address + step - record.regions[region].start, answer->region_offset);
		EXPECT_EQ(flags, answer->flags);
	}
}

static bool is_unknown(int device, __u64 address)
{
	struct batch batch;

	return !resolve_one(device, address, 0, &batch) &&
	       is_filled(batch.answers, sizeof(*batch.answers), 0);
}

/* Without CONFIG_KALLSYMS_ALL, the kernel names no data. */
static bool names_data(const FIXTURE_DATA(known) *self)
{
	return !is_unknown(self->fd, self->at.core_data);
}

/* Some ppc64 kernels load init sections with the rest of a module, and never free them. */
static bool keeps_init(const FIXTURE_DATA(known) *self)
{
#ifdef __powerpc64__
	struct ksymres_module_record record;

	return !find_module(self->fd, FIXTURE_MODULE, &record) &&
	       self->at.init_text - record.regions[KSYMRES_MEM_TEXT].start <
	       record.regions[KSYMRES_MEM_TEXT].size;
#else
	return false;
#endif
}

TEST_F_TIMEOUT(known, during_init, 300)
{
	struct ksymres_module_record record;

	ASSERT_EQ(0, find_module(self->fd, FIXTURE_MODULE, &record));
	EXPECT_EQ(0, record.flags);
	compare_regions(_metadata, self);
	expect_place(_metadata, self, self->at.twins[0], "fixture_twin", KSYMRES_MEM_TEXT, 0);
	expect_place(_metadata, self, self->at.init_text, "fixture_init_text",
		     keeps_init(self) ? KSYMRES_MEM_TEXT : KSYMRES_MEM_INIT_TEXT, 0);
	if (!names_data(self) || keeps_init(self))
		return;
	expect_place(_metadata, self, self->at.init_data, "fixture_init_data",
		     KSYMRES_MEM_INIT_DATA, 0);
	expect_place(_metadata, self, self->at.init_rodata, "fixture_init_rodata",
		     KSYMRES_MEM_INIT_RODATA, 0);
}

/* The kernel would still name these, but can hit a BUG_ON() if it frees them meanwhile. */
TEST_F(known, init_regions_are_not_looked_up_once_init_has_returned)
{
	__u64 generation = device_info(self->fd).generation;
	char text[LINE_SIZE] = "";
	struct fixture_format format = {
		.addresses = POINTER(&self->at.init_text),
		.text = POINTER(text),
		.count = 1,
		.specifier = 's',
		.text_size = sizeof(text),
	};

	if (keeps_init(self))
		SKIP(return, "this kernel frees no init sections");

	ASSERT_EQ(0, write_text(HOLD_LIVE, "1"));
	ASSERT_EQ(0, write_text(HOLD_INIT, "0"));
	while (device_info(self->fd).generation == generation)
		usleep(5000);

	ASSERT_EQ(0, call(self->reference, FIXTURE_IOC_FORMAT, &format));
	EXPECT_STREQ("fixture_init_text [" FIXTURE_MODULE "]\n", text);
	EXPECT_TRUE(is_unknown(self->fd, self->at.init_text));
	EXPECT_TRUE(is_unknown(self->fd, self->at.init_data));
	EXPECT_TRUE(is_unknown(self->fd, self->at.init_rodata));
	expect_place(_metadata, self, self->at.twins[0], "fixture_twin", KSYMRES_MEM_TEXT, 0);
}

TEST_F_TIMEOUT(known, after_init, 300)
{
	__u64 generation = device_info(self->fd).generation;
	struct ksymres_module_record record;
	const int stable = KSYMRES_ANSWER_STABLE;

	finish_loading(_metadata, self);
	EXPECT_NE(generation, device_info(self->fd).generation);
	ASSERT_EQ(0, find_module(self->fd, FIXTURE_MODULE, &record));
	EXPECT_EQ(KSYMRES_MODULE_STABLE, record.flags);
	EXPECT_EQ(0, record.regions[KSYMRES_MEM_INIT_TEXT].size);
	/* Unknown, unless ftrace is in use: it keeps the names of freed init functions. */
	compare(_metadata, self, self->at.init_text, 1, 0);

	compare_regions(_metadata, self);
	EXPECT_NE(self->at.twins[0], self->at.twins[1]);
	expect_place(_metadata, self, self->at.twins[0], "fixture_twin", KSYMRES_MEM_TEXT, stable);
	expect_place(_metadata, self, self->at.twins[1], "fixture_twin", KSYMRES_MEM_TEXT, stable);
	if (!names_data(self))
		return;
	expect_place(_metadata, self, self->at.data, "fixture_data", KSYMRES_MEM_DATA, stable);
	expect_place(_metadata, self, self->at.rodata, "fixture_rodata", KSYMRES_MEM_RODATA,
		     stable);
	expect_place(_metadata, self, self->at.ro_after_init, "fixture_ro_after_init",
		     KSYMRES_MEM_RO_AFTER_INIT, stable);
}

TEST_F(known, core_aliases_and_junk)
{
	finish_loading(_metadata, self);
	compare(_metadata, self, self->at.core_function - 256, 512, 1);
	compare(_metadata, self, self->at.core_data - 2, 5, 1);
	compare(_metadata, self, self->at.function - 2, 5, 1);
	compare(_metadata, self, self->at.heap, 2, 1);
	compare(_metadata, self, POINTER(self), 2, 1);
	compare(_metadata, self, -2, 5, 1);
}

TEST_F(known, long_name)
{
	struct batch batch;

	finish_loading(_metadata, self);
	compare(_metadata, self, self->at.long_name, 2, 1);

	ASSERT_EQ(0, resolve_one(self->fd, self->at.long_name, 0, &batch));
	batch.request.strings_size = device_info(self->fd).max_strings;
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch.request));
	EXPECT_EQ(batch.request.strings_size > 400 ? 400 : 127, batch.answers->name_len);
	EXPECT_EQ(0, strncmp(FIXTURE_LONG_NAME, batch.strings, batch.answers->name_len));
}

/* Older kernels cut such a name. Newer ones lose it, and write before the buffer. */
TEST_F(known, name_longer_than_the_kernels_limit)
{
	struct ksymres_symbol_record records[64];
	char names[8192];
	struct ksymres_ioc_symbols table = {
		.module = FIXTURE_OVERLONG_MODULE,
		.records = POINTER(records),
		.strings = POINTER(names),
		.capacity = ARRAY_SIZE(records),
		.strings_capacity = sizeof(names),
	};
	const struct ksymres_symbol_record *record = records;
	struct batch batch;

	ASSERT_EQ(0, load_fixture(FIXTURE_OVERLONG_MODULE, ""));
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_SYMBOLS, &table));
	ASSERT_LE(table.count, table.capacity);
	while (strncmp(names + record->name, FIXTURE_LONG_NAME, 100))
		ASSERT_LT(++record, records + table.count);

	batch = new_batch(2, record->address);
	batch.addresses[1] = self->at.core_function;
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_RESOLVE, &batch.request));
	ASSERT_EQ(2, batch.request.answered);
	EXPECT_TRUE(is_filled(batch.answers, sizeof(*batch.answers), 0) ||
		    !strcmp(batch.strings + batch.answers->name, names + record->name));
	EXPECT_STREQ("msleep", batch.strings + batch.answers[1].name);
}

/* The library sizes a module's last function by this. */
TEST_F(known, text_region_bounds_the_last_function)
{
	struct ksymres_module_record record;
	struct batch batch;
	__u64 end;

	finish_loading(_metadata, self);
	ASSERT_EQ(0, find_module(self->fd, FIXTURE_MODULE, &record));
	end = record.regions[KSYMRES_MEM_TEXT].start + record.regions[KSYMRES_MEM_TEXT].size;
	ASSERT_EQ(0, resolve_one(self->fd, end, KSYMRES_REQUEST_BACKTRACE, &batch));
	EXPECT_EQ(KSYMRES_MEM_TEXT, batch.answers->region);
	EXPECT_EQ(batch.answers->size, batch.answers->offset);
}

TEST_F(known, unloading_is_not_blocked_and_is_noticed)
{
	struct ksymres_ioc_symbols table = { .module = FIXTURE_MODULE };
	struct ksymres_module_record record;
	__u64 generation;

	finish_loading(_metadata, self);
	ASSERT_FALSE(is_unknown(self->fd, self->at.function));
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_SYMBOLS, &table));
	generation = device_info(self->fd).generation;

	close(self->reference);
	ASSERT_EQ(0, unload_fixture(FIXTURE_MODULE));
	EXPECT_NE(generation, device_info(self->fd).generation);
	EXPECT_TRUE(is_unknown(self->fd, self->at.function));
	EXPECT_EQ(-ENOENT, find_module(self->fd, FIXTURE_MODULE, &record));
	EXPECT_EQ(-ENOENT, call(self->fd, KSYMRES_IOC_SYMBOLS, &table));
}

TEST_F(known, newest_comes_first)
{
	struct ksymres_module_record *records = poisoned(MAX_MODULES * sizeof(*records));
	struct ksymres_ioc_modules list = { .records = POINTER(records), .capacity = MAX_MODULES };

	ASSERT_EQ(0, load_fixture(FIXTURE_OTHER_MODULE, ""));
	finish_loading(_metadata, self);
	ASSERT_EQ(0, call(self->fd, KSYMRES_IOC_MODULES, &list));
	EXPECT_STREQ(FIXTURE_OTHER_MODULE, records[0].name);
	EXPECT_STREQ(FIXTURE_MODULE, records[1].name);
}

TEST_F(known, failed_load_leaves_nothing)
{
	__u64 generation = device_info(self->fd).generation;
	struct ksymres_module_record record;

	ASSERT_EQ(-ENODEV, load_fixture(FIXTURE_OTHER_MODULE, "fail_init=1"));
	EXPECT_NE(generation, device_info(self->fd).generation);
	EXPECT_EQ(-ENOENT, find_module(self->fd, FIXTURE_OTHER_MODULE, &record));
}

TEST_HARNESS_MAIN

#include "service/daemon/calendar.h"
#include "tests/support/test.h"

static gint64 seconds_of(const char *text) {
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time);
}

static TlSchedule schedule_of(const char *cron, const char *zone) {
    TlSchedule schedule = {.cron = (char *)cron, .zone = (char *)zone};
    CHECK(!tl_cron_parse(cron, &schedule.times));
    return schedule;
}

/* `slots` are those that follow `from`, in UTC and to the minute. They are walked both ways. */
static void check_slots(const char *cron, const char *zone, const char *from, const char *slots) {
    TlSchedule schedule = schedule_of(cron, zone);
    g_auto(GStrv) wanted = g_strsplit(slots, " ", -1);
    gint64 time = seconds_of(from);
    for (guint i = 0; wanted[i]; i++) {
        gint64 next = tl_calendar_next(&schedule, time);
        g_autoptr(GDateTime) slot = g_date_time_new_from_unix_utc(next);
        g_autofree char *text = g_date_time_format(slot, "%FT%R");
        CHECK_STR(text, wanted[i]);
        CHECK_INT(tl_calendar_latest(&schedule, next), next);
        if (i)
            CHECK_INT(tl_calendar_latest(&schedule, next - 1), time);
        time = next;
    }
}

TEST(cron, reads_lists_ranges_steps_and_names) {
    const char *friday = "2027-01-01T00:00:00Z";
    check_slots(
        "5,50 8-18/10 * * *", "UTC", friday,
        "2027-01-01T08:05 2027-01-01T08:50 2027-01-01T18:05 2027-01-01T18:50 2027-01-02T08:05");
    check_slots(" 0\t17 * * Mon-FRI ", "America/Chicago", friday,
                "2027-01-01T23:00 2027-01-04T23:00");
    check_slots("0 0 * * sat-sun", "UTC", friday,
                "2027-01-02T00:00 2027-01-03T00:00 2027-01-09T00:00");
    check_slots("0 0 * * 7", "+05:30", friday, "2027-01-02T18:30 2027-01-09T18:30");
    check_slots("40/15 0 31 mar-may *", "UTC", friday,
                "2027-03-31T00:40 2027-03-31T00:55 2027-05-31T00:40");
    check_slots("@monthly", "UTC", friday, "2027-02-01T00:00 2027-03-01T00:00");
    check_slots("0 0 29 2 *", "UTC", "2096-01-01T00:00:00Z", "2096-02-29T00:00 2104-02-29T00:00");
}

TEST(cron, either_day_field_will_do_unless_one_is_starred) {
    const char *friday = "2027-01-01T00:00:00Z";
    check_slots("0 0 6 * mon", "UTC", friday, "2027-01-04T00:00 2027-01-06T00:00 2027-01-11T00:00");
    check_slots("0 0 */2 * mon", "UTC", friday, "2027-01-11T00:00 2027-01-25T00:00");
}

TEST(cron, a_slot_in_a_gap_comes_once_as_it_ends) {
    check_slots("0,30 2,3 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z",
                "2027-03-28T01:00 2027-03-28T01:30 2027-03-29T00:00");
    check_slots("15 0 * * sun", "Atlantic/Azores", "2027-03-27T12:00:00Z",
                "2027-03-28T01:00 2027-04-04T00:15");
    check_slots("15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z",
                "2027-10-02T15:30 2027-10-03T15:15");
}

TEST(cron, a_slot_in_a_repeated_hour_comes_the_first_time) {
    check_slots("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z",
                "2027-10-31T00:30 2027-11-01T01:30");
    check_slots("30 1 * * *", "Europe/Dublin", "2027-10-30T12:00:00Z",
                "2027-10-31T00:30 2027-11-01T01:30");
}

TEST(cron, a_job_of_every_hour_keeps_its_rhythm) {
    check_slots("30 * * * *", "Europe/Berlin", "2027-03-28T00:00:00Z",
                "2027-03-28T00:30 2027-03-28T01:30 2027-03-28T02:30");
    check_slots("*/30 * * * *", "Europe/Berlin", "2027-10-31T00:00:00Z",
                "2027-10-31T00:30 2027-10-31T01:00 2027-10-31T01:30 2027-10-31T02:00");
}

TEST(cron, says_what_is_wrong) {
    static const char *const mistakes[][2] = {{"", "five fields"},
                                              {"* * * *", "five fields"},
                                              {"0 0 0 * * *", "day of the month"},
                                              {"* * * * * *", "five fields"},
                                              {"@reboot", "five fields"},
                                              {"60 * * * *", "minute"},
                                              {"*/0 * * * *", "minute"},
                                              {"*/90 * * * *", "minute"},
                                              {"1, * * * *", "minute"},
                                              {"4294967296 * * * *", "minute"},
                                              {"* 22-2 * * *", "hour"},
                                              {"* * * 13 *", "wrong month"},
                                              {"* * * * monday", "weekday"},
                                              {"* * * * 8", "weekday"},
                                              {"0 0 30,31 feb *", "do not have"}};
    for (gsize i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        TlCron cron;
        CHECK_CONTAINS(tl_cron_parse(mistakes[i][0], &cron), mistakes[i][1]);
    }
}

TEST(cron, whatever_is_accepted_has_a_slot) {
    static const char *const pieces[] = {"*",   "*",   "*/", "/",    "-",          ",",
                                         "0",   "1",   "2",  "7",    "29",         "31",
                                         "feb", "sun", "su", "\xff", "99999999999"};
    g_autoptr(GRand) random = g_rand_new_with_seed(test_seed());
    guint accepted = 0;
    for (guint round = 0; round < 50000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (guint field = 0; field < 5; field++) {
            for (gint left = g_rand_boolean(random) ? 1 : g_rand_int_range(random, 0, 4); left;
                 left--)
                g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
            g_string_append_c(text, ' ');
        }
        TlSchedule schedule = {.cron = text->str, .zone = "America/Santiago"};
        if (tl_cron_parse(text->str, &schedule.times))
            continue;
        accepted++;
        gint64 now = seconds_of("2027-01-01T00:00:00Z") + g_rand_int_range(random, 0, 1 << 26);
        gint64 next = tl_calendar_next(&schedule, now);
        if (next <= now || tl_calendar_latest(&schedule, next - 1) > now)
            FAIL("\"%s\" at %" G_GINT64_FORMAT, text->str, now);
    }
    CHECK(accepted > 20);
}

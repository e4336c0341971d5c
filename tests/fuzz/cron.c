/* An accepted expression has slots, and they are the same forwards and backwards. */
#include "service/daemon/calendar.h"
#include "tests/fuzz/fuzz.h"

static void assert_named(const TlSchedule *schedule, gint64 slot) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(slot);
    GDate day;
    g_date_clear(&day, 1);
    g_date_set_dmy(&day, g_date_time_get_day_of_month(time), g_date_time_get_month(time),
                   g_date_time_get_year(time));
    g_assert(tl_cron_matches_day(&schedule->times, &day));
    g_assert(tl_cron_has(schedule->times.hours, g_date_time_get_hour(time)));
    g_assert(tl_cron_has(schedule->times.minutes, g_date_time_get_minute(time)));
}

static void run_cron(FuzzInput *input) {
    /* The hours around a change of the clocks in spring, and one in autumn. */
    static const gint64 starts[] = {1774700000, 1792840000};
    static char *const zones[] = {"UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana"};
    guint zone = fuzz_choose(input, G_N_ELEMENTS(zones));
    gint64 now = starts[fuzz_choose(input, G_N_ELEMENTS(starts))];
    now += (gint64)fuzz_choose(input, 256) * TL_DAY_MICROSECONDS / G_USEC_PER_SEC / 256;
    g_autofree char *text = fuzz_text(input);
    TlSchedule schedule = {.cron = text, .zone = zones[zone]};
    if (tl_cron_parse(text, &schedule.times))
        return;
    gint64 next = tl_calendar_next(&schedule, now);
    g_assert_cmpint(next, >, now);
    g_assert_cmpint(tl_calendar_latest(&schedule, next), ==, next);
    g_assert_cmpint(tl_calendar_latest(&schedule, next - 1), ==,
                    tl_calendar_latest(&schedule, now));
    if (zone == 0)
        assert_named(&schedule, next);
}

static void sow_cron(void) {
    static const char *const texts[] = {"30 2 * * *", "*/20 * * * *", "0 0 29 feb */7", "@weekly",
                                        "5,10-40/15 1-3 1,15 jan-oct fri-sun"};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        fuzz_seed("%c%c%c%s", i + 1, i, i * 50, texts[i]);
}

FUZZ_TARGET(cron, run_cron, sow_cron)

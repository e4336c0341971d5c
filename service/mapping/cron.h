/* The five fields of a cron expression. */
#pragma once

#include <glib.h>

/* Each field is a set, in which bit N stands for the value N. Sunday is 0. */
typedef struct {
    guint64 minutes, hours, days, months, weekdays;
    gboolean either_day; /* neither `days` nor `weekdays` began with *, so one of them will do */
} TlCron;

/* Takes any bytes, and touches nothing but `cron`. Returns NULL, or a constant that says what is
 * wrong. An expression that is accepted matches some day. */
const char *tl_cron_parse(const char *text, TlCron *cron);

static inline gboolean tl_cron_has(guint64 field, guint value) {
    return (field >> value & 1) != 0;
}

gboolean tl_cron_matches_day(const TlCron *cron, const GDate *day);

/* Values into the binary form of a prepared statement's parameters; inline, for the per-row path.
 * Each tl_put function returns the end of what it wrote. */
#pragma once

#include "drivers/mariadb/libmariadb.h"

#include <transload/value.h>

static inline enum enum_field_types tl_libmariadb_type(TlKind kind) {
    switch (kind) {
    case TL_BOOLEAN:
    case TL_INTEGER:
        return MYSQL_TYPE_LONGLONG;
    case TL_FLOAT:
        return MYSQL_TYPE_DOUBLE;
    case TL_DECIMAL:
        return MYSQL_TYPE_NEWDECIMAL;
    case TL_BINARY:
        return MYSQL_TYPE_BLOB;
    case TL_DATE:
        return MYSQL_TYPE_DATE;
    case TL_TIMESTAMP:
    case TL_INSTANT:
        return MYSQL_TYPE_DATETIME;
    case TL_TIME:
        return MYSQL_TYPE_TIME;
    default:
        return MYSQL_TYPE_VAR_STRING;
    }
}

static inline guint8 *tl_put_number(guint8 *out, guint64 number, guint bytes) {
    number = GUINT64_TO_LE(number);
    memcpy(out, &number, bytes);
    return out + bytes;
}

static inline guint8 *tl_put_bytes(guint8 *out, const TlCell *cell) {
    if (G_LIKELY(cell->length < TL_LIBMARIADB_LENGTH_2 - 1)) {
        *out++ = (guint8)cell->length;
    } else {
        *out++ = TL_LIBMARIADB_LENGTH_8;
        out = tl_put_number(out, cell->length, 8);
    }
    return cell->length ? mempcpy(out, cell->bytes, cell->length) : out;
}

static inline guint8 *tl_put_time_of_day(guint8 *out, const TlCivil *civil) {
    *out++ = (guint8)civil->hour;
    *out++ = (guint8)civil->minute;
    *out++ = (guint8)civil->second;
    return tl_put_number(out, (guint64)civil->microsecond, 4);
}

static inline guint8 *tl_put_date(guint8 *out, TlKind kind, const TlCell *cell) {
    TlCivil civil = tl_value_to_civil(kind, cell);
    *out++ = kind == TL_DATE ? 4 : 11;
    /* The server refuses a year that is beyond its own, but would not see one that wraps around. */
    out = tl_put_number(out, MIN((guint)civil.year, G_MAXINT16), 2);
    *out++ = (guint8)civil.month;
    *out++ = (guint8)civil.day;
    return kind == TL_DATE ? out : tl_put_time_of_day(out, &civil);
}

static inline guint8 *tl_put_clock(guint8 *out, const TlCell *cell) {
    gint64 size = ABS(cell->integer);
    TlCivil civil = tl_value_civil(size);
    *out++ = 12;
    *out++ = cell->integer < 0;
    return tl_put_time_of_day(tl_put_number(out, (guint64)(size / TL_DAY_MICROSECONDS), 4), &civil);
}

static inline guint8 *tl_put_value(guint8 *out, guint type, const TlCell *cell) {
    switch (type) {
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_DOUBLE:
        return tl_put_number(out, (guint64)cell->integer, 8);
    case MYSQL_TYPE_DATE:
        return tl_put_date(out, TL_DATE, cell);
    case MYSQL_TYPE_DATETIME:
        return tl_put_date(out, TL_TIMESTAMP, cell);
    case MYSQL_TYPE_TIME:
        return tl_put_clock(out, cell);
    default:
        return tl_put_bytes(out, cell);
    }
}

/* Questions to a job's databases, each answered by a child that only reads. Those who ask the same
 * thing at the same time share one child. */
#pragma once

#include "service/daemon/child.h"
#include "service/daemon/job.h"

typedef struct TlInquiries TlInquiries;
typedef void (*TlAnswerFunc)(gpointer data, const TlChildEnd *end);

TlInquiries *tl_inquiries_new(TlChildren *children);
/* Each must have been answered. */
void tl_inquiries_free(TlInquiries *inquiries);
/* Kills the children, so that the answers come at once. */
void tl_inquiries_abandon(TlInquiries *inquiries);

/* Whether this question stays within the limits on children and on those who wait, of which a job
 * whose database hangs can take only a share. */
gboolean tl_inquiries_have_room(const TlInquiries *inquiries, const TlServiceJob *job, char **argv);

/* `answer` is called once, from the loop, within a limited time. */
void tl_inquire(TlInquiries *inquiries, const TlServiceJob *job, char **argv, TlAnswerFunc answer,
                gpointer data);

/* As tl_child_result, and tells of a time-out. */
json_t *tl_inquiry_result(const TlChildEnd *end);

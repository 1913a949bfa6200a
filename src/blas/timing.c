#include "blas/backend.h"
#include "blas/job.h"

/* A short call is repeated for about this long, since an event has a resolution of microseconds. */
#define LEAST_SECONDS 5e-4

enum { MOST_REPEATS = 12 };

static iso_status time_repeats(blas_job *job, iso_status (*work)(blas_job *), iso_event *events,
                               int repeats)
{
    const iso_backend *backend = job->stream->backend;
    const iso_blas_backend *own = ISO_BACKEND(iso_blas_backend, job->stream->device);
    ISO_TRY(work(job)); /* loads its kernels, and keeps a GPU busy while the rest are queued */
    if (repeats > 1 && own->delay) /* or else the host's time would be measured */
        ISO_TRY(own->delay(job->stream));
    ISO_TRY(backend->event_record(&events[0], job->stream));
    for (int i = 0; i < repeats; i++)
        ISO_TRY(work(job));
    ISO_TRY(backend->event_record(&events[1], job->stream));
    ISO_TRY(backend->event_synchronize(&events[1]));
    ISO_TRY(backend->event_elapsed(&events[0], &events[1], job->seconds));
    *job->seconds /= repeats;
    return ISO_OK;
}

static iso_status close_event(iso_event *event, iso_status status)
{
    const iso_status closed = event->backend->event_close(event);
    return closed != ISO_OK ? closed : status;
}

iso_status iso_blas_measure(blas_job *job, iso_status (*work)(blas_job *))
{
    const iso_backend *backend = job->stream->backend;
    iso_event events[] = {{.device = job->stream->device, .backend = backend},
                          {.device = job->stream->device, .backend = backend}};
    ISO_TRY(backend->event_open(&events[0]));
    iso_status status = backend->event_open(&events[1]);
    if (status == ISO_OK) {
        status = time_repeats(job, work, events, 1);
        if (status == ISO_OK && *job->seconds < LEAST_SECONDS / 2)
            status = time_repeats(job, work, events,
                                  *job->seconds * MOST_REPEATS < LEAST_SECONDS
                                      ? MOST_REPEATS
                                      : (int)(LEAST_SECONDS / *job->seconds));
        status = close_event(&events[1], status);
    }
    return close_event(&events[0], status);
}

/* The checks that come before every particle sort. */
#ifndef PS_BUCKETS_H
#define PS_BUCKETS_H

#include "identity.h"

/* Writes each row's bucket to levels[count], or with a step of 0, its depth as a float. Also finds
   the order of identities, for which it uses `rows` and `scratch` as ps_order_identities does. */
PS_PRIVATE ps_status ps_check_particles(const ps_context *context, const ps_particles *particles,
                                        float depth_step, void *levels, uint32_t *rows,
                                        ps_identity_order *by_identity, void *scratch);

#endif

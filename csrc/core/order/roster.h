/* Following particles from one frame to the next. */
#ifndef PS_ROSTER_H
#define PS_ROSTER_H

#include "identity.h"

#define PS_ABSENT UINT32_MAX

/* Copies the identities into the roster's buffers, in the order `rows`, which may be NULL. Returns
   false if the copies do not rise. That means that another thread changed the input, and such a
   roster must not be kept for later frames. */
PS_PRIVATE bool ps_fill_roster(const ps_context *context, const ps_identities *identities,
                               const uint32_t *rows, const ps_roster *roster);

/* Writes to matches[before->count] each identity's rank in `after`, or PS_ABSENT. */
PS_PRIVATE void ps_match_rosters(const ps_context *context, const ps_roster *before,
                                 const ps_roster *after, uint32_t *matches);

#endif

/* Depth from a camera: summed x, y, z in double and rounded once. */
#ifndef PS_DEPTH_H
#define PS_DEPTH_H

#include <math.h>

#include "../base/platform.h"

PS_INLINE float ps_depth_of(const ps_camera *camera, bool radial, double x, double y, double z) {
    const double *eye = camera->eye, *forward = camera->forward;
    x -= eye[0], y -= eye[1], z -= eye[2];
    return (float)(radial ? sqrt(x * x + y * y + z * z)
                          : x * forward[0] + y * forward[1] + z * forward[2]);
}

#endif

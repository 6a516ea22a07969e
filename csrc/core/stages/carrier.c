/* Local space: a trajectory carries every path as it is now, like a flame on a torch. */
#include "stage.h"

static void read_carrier(ps_reader *reader, ps_stage *stage) {
    stage->carrier = ps_read_trajectory(reader);
}

static const char *carrier_fault(const ps_stage *stage, const ps_effect_def *effect) {
    if (effect->parent)
        return "in local space there is no parent: the origin carries all";
    return ps_trajectory_fault(&stage->carrier);
}

/* Where the carrier is at one time, and how it moves. */
typedef struct {
    double position[3], velocity[3], rotation[4];
    ps_vector spin;
} carrier_pose;

static carrier_pose pose_at(ps_follower *follower, double time_us) {
    carrier_pose pose = {.rotation = {0, 0, 0, 1}};
    ps_follow(follower, time_us);
    ps_follower_position(follower, pose.position);
    ps_follower_velocity(follower, time_us, pose.velocity);
    if (follower->trajectory->rotations) {
        ps_follower_rotation(follower, pose.rotation);
        pose.spin = ps_follower_spin(follower, time_us);
    }
    return pose;
}

PS_INLINE void carry_slot(const carrier_pose *pose, const ps_run *run, size_t slot) {
    ps_vector arm = ps_rotated(pose->rotation, ps_slot_vector(run->positions, slot));
    ps_vector local = ps_rotated(pose->rotation, ps_slot_vector(run->velocities, slot));
    ps_set_slot(run->positions, slot, ps_sum(ps_vector_of(pose->position), arm));
    ps_set_slot(run->velocities, slot,
                ps_sum(ps_sum(ps_vector_of(pose->velocity), local), ps_cross(pose->spin, arm)));
}

static ps_follower carrier_follower(const ps_stage *stage, const ps_run *run) {
    return (ps_follower){.trajectory = &stage->carrier, .epoch_us = (double)run->epoch_us};
}

PS_INLINE void carry_by(ps_follower follower, const ps_run *run) {
    const double now_us = (double)(run->now_us - run->epoch_us);
    if (!run->ago_us) {
        const carrier_pose pose = pose_at(&follower, now_us);
        PS_FOR_EACH(i, run->count)
            carry_slot(&pose, run, i);
        return;
    }
    for (size_t i = 0; i < run->count; i++) {
        const carrier_pose pose = pose_at(&follower, now_us - run->ago_us[i]);
        carry_slot(&pose, run, i);
    }
}

PS_INLINE void carry_paths(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    (void)work;
    for (int carriers = 0; carriers <= (int)ps_has_path(run); carriers++)
        carry_by(carriers ? ps_path_follower(run) : carrier_follower(stage, run), run);
}
PS_KERNEL(carry_paths)

ps_quaternion ps_carrier_rotation(const ps_run *run) {
    const double now_us = (double)(run->now_us - run->epoch_us);
    ps_follower follower = carrier_follower(run->plan->stages[PS_INDEX_OF_carrier], run);
    const carrier_pose own = pose_at(&follower, now_us);
    carrier_pose on_path = {.rotation = {0, 0, 0, 1}};
    if (ps_has_path(run)) {
        follower = ps_path_follower(run);
        on_path = pose_at(&follower, now_us);
    }
    return ps_combined(on_path.rotation, own.rotation);
}

const ps_stage_class *ps_carrier_class(void) {
    static const ps_stage_class stage_class = {
        .name = "carrier",
        .defaults = {.kind = PS_STAGE_CARRIER},
        .read = read_carrier,
        .fault = carrier_fault,
        .kernels = PS_KERNELS_OF(carry_paths),
    };
    return &stage_class;
}

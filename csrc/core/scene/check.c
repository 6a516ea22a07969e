/* Whether a scene is one that the player can play. */
#include "scene.h"

static const char *layers_fault(const ps_scene *scene) {
    if (scene->layer_count > PS_MAX_LAYERS || (scene->layer_count && !scene->layers))
        return "a scene has a list of at most 2048 layers";
    if (scene->file_count > PS_MAX_FILES || (scene->file_count && !scene->files))
        return "a scene has a list of at most 1024 files";
    for (size_t i = 0; i < scene->layer_count; i++) {
        const ps_layer *layer = scene->layers + i;
        if (!layer->effect || layer->look >= scene->look_count)
            return "each layer needs an effect, and one of the scene's looks";
        if (layer->scene >= ps_file_count(scene) || (i && layer->scene < layer[-1].scene))
            return "each layer belongs to one of the scene's files, in their order";
    }
    return NULL;
}

static bool has_ribbon(const ps_effect_def *effect) {
    return effect->stages && ps_find_stage(effect, PS_STAGE_RIBBON);
}

const char *ps_scene_fault_but_effects(const ps_scene *scene) {
    const char *fault = layers_fault(scene);
    if (!fault && scene->look_count)
        fault =
            ps_looks_fault(scene->looks, scene->look_count, scene->atlas ? scene->atlas_texels : 0);
    if (!fault && scene->instances)
        fault = ps_instances_fault(scene->instances, scene->instance_count);
    for (size_t i = 0; !fault && i < scene->layer_count; i++)
        if (scene->looks[scene->layers[i].look].is_ribbon && !has_ribbon(scene->layers[i].effect))
            fault = "a layer whose look is a ribbon needs an effect with the ribbon stage";
    return fault ? fault : ps_order_fault(&scene->order);
}

/* Whether it is one of the scene's list. Addresses are compared as numbers, as it may be anywhere.
 */
static bool is_listed(const ps_scene *scene, const ps_effect_def *effect) {
    return ((uintptr_t)effect - (uintptr_t)scene->effects) / sizeof *effect < scene->effect_count;
}

/* Each listed effect is read once, however many layers and children share it. */
const char *ps_scene_fault(const ps_scene *scene) {
    const char *fault = ps_scene_fault_but_effects(scene);
    for (size_t i = 0; !fault && scene->effects && i < scene->effect_count; i++) {
        const ps_effect_def *effect = scene->effects + i;
        fault = is_listed(scene, effect->parent) ? ps_generation_fault(effect)
                                                 : ps_effect_def_fault(effect);
    }
    for (size_t i = 0; !fault && i < scene->layer_count; i++)
        if (!is_listed(scene, scene->layers[i].effect))
            fault = ps_effect_def_fault(scene->layers[i].effect);
    return fault;
}

"""Effects and scenes give the bits that the release gave."""

import json

import numpy as np
import pytest
import released_effects
from released_effects import EFFECT_COUNT, SCENES, name_of_scene

RECORDS = json.loads(released_effects.RECORD.read_text())


@pytest.mark.parametrize("path", SCENES, ids=name_of_scene)
@pytest.mark.filterwarnings("ignore:.*does nothing")
def test_a_released_scene(path):
    assert released_effects.record_of_scene(path) == RECORDS[name_of_scene(path)]


def test_generated_effects(every_runtime):
    for number in range(EFFECT_COUNT):
        record, released = released_effects.record_of_effect(number), dict(RECORDS[str(number)])
        if "motion" in released:  # these went through libm, and are held to float32 rounding
            np.testing.assert_allclose(record.pop("motion"), released.pop("motion"), 2e-7, 2e-7)
        assert record == released, released_effects.generated(number)

"""The report card catches every mutant that a long search can tell from the right engine."""

import itertools

import mutants
import pytest
import right_engines


@pytest.mark.parametrize("kind", mutants.DIFFER)
def test_the_right_engine_passes_and_the_search_agrees(kind):
    make = getattr(right_engines, kind)
    assert not mutants.is_caught(kind, make, seed=1)
    assert not mutants.can_be_told(kind, make, tries=50)


@pytest.mark.soak
@pytest.mark.parametrize(("kind", "stride"), [("emitter", 7), ("sorter", 5), ("packer", 3)])
def test_a_sample_of_mutants_is_caught(kind, stride):
    sample = itertools.islice(mutants.mutants(kind), 2, None, stride)
    told = {words: make for words, make in sample if mutants.can_be_told(kind, make, tries=300)}
    assert len(told) >= 8
    assert [words for words, make in told.items() if not mutants.is_caught(kind, make, 0)] == []

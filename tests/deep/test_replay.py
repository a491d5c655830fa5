"""The replay against plain lists of what was put in."""

import numpy as np
import pytest
from gymnasium.spaces import Box
from hypothesis import given, settings
from hypothesis import strategies as st

from bellmark.deep.observations import observation_spec
from bellmark.deep.replay_buffer import ACTION, DISCOUNT, IMPORTANCE, NEXT_MASK, RETURN, BatchSampler, ReplayBuffer


def new_replay(capacity, stack=1, prioritized=False):
    return ReplayBuffer(
        observation_spec(Box(0, 9999, (stack, 1), np.int16), stack), 2, capacity, prioritized, np.random.default_rng(0)
    )


def mask_of(frame):
    return np.array([frame % 2, 1], np.bool_)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    steps=st.lists(st.tuples(st.integers(0, 1), st.sampled_from("....TCJ")), min_size=1, max_size=80),
    stack=st.integers(1, 3),
    n_steps=st.integers(1, 4),
    prioritized=st.booleans(),
)
def test_every_draw_is_a_transition_that_happened(steps, stack, n_steps, prioritized):
    """In two environments, steps go on, terminate (T), are cut short (C), or jump (J) to all new frames."""
    replay, frames = new_replay(4 * stack * (stack + 1), stack, prioritized), iter(range(1, 9999))
    present, following = [None, None], {}
    for position, (reward, event) in enumerate(steps):
        if present[env_index := position % 2] is None:
            obs = tuple(next(frames) for _ in range(stack))
            present[env_index] = obs, replay.add(np.int16(obs), mask_of(obs[-1]))
        obs, number = present[env_index]
        after = tuple(next(frames) for _ in range(stack)) if event == "J" else (*obs[1:], next(frames))
        number = replay.add(np.int16(after), mask_of(after[-1]), number, env_index, float(reward), event == "T")
        following[obs] = env_index, reward, after, event == "T"
        present[env_index] = None if event in "TC" else (after, number)

    observations, columns = BatchSampler(replay, 1, 50, n_steps, 0.5).draw(1.0, 0.0, 1.0)
    for before, after, fact in zip(*observations[0, ..., 0].tolist(), columns[0], strict=True):
        obs, total, discount = tuple(before), 0.0, 1.0
        assert fact[ACTION] == following[obs][0]
        for _ in range(n_steps):
            if obs in following:
                _, reward, obs, terminated = following[obs]
                total, discount = total + discount * reward, 0.0 if terminated else discount / 2
        assert (tuple(after), fact[RETURN], fact[DISCOUNT]) == (obs, total, discount)
        assert np.array_equal(fact[NEXT_MASK:], mask_of(obs[-1]))


def chain(replay, steps, stack=1):
    number = replay.add(np.arange(stack, dtype=np.int16), None)
    for step in range(1, steps + 1):
        number = replay.add(np.arange(step, step + stack, dtype=np.int16), None, number, 0, 0.0, False)
    return replay


def test_each_frame_is_stored_once_in_its_own_dtype():
    frames = chain(new_replay(100, stack=4), 10, stack=4).state_dict()["frames"]
    assert frames.view(np.int16).ravel().tolist() == list(range(14))


def test_draws_are_in_proportion_to_priority_and_weighted_against_it():
    sampler = BatchSampler(chain(new_replay(7, prioritized=True), 3), 1, 20_000, 1, 1.0)
    drawn = sampler.draw(1.0, 0.0, 1.0).observations[0, 0].ravel()
    assert np.bincount(drawn) / len(drawn) == pytest.approx([1 / 3] * 3, abs=0.015)
    sampler.prioritise(np.float32([1, -4, 25])[drawn], 0.5)
    observations, columns = sampler.draw(0.5, 0.0, 1.0)
    drawn = observations[0, 0].ravel()
    assert np.bincount(drawn) / len(drawn) == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.015)
    np.testing.assert_allclose(columns[0, :, IMPORTANCE], np.array([1, 2, 5])[drawn] ** -0.5, rtol=1e-5)


def test_frames_that_were_handed_out_never_change():
    replay = chain(new_replay(4), 3)
    frames = replay.state_dict()["frames"]
    replay.add(np.int16([77]), None)
    assert frames.view(np.int16).ravel().tolist() == [0, 1, 2, 3]
    assert replay.state_dict()["frames"].view(np.int16).ravel().tolist() == [77, 1, 2, 3]

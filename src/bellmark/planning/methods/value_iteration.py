"""Value iteration."""

from bellmark.planning.core.bellman import bellman_backup
from bellmark.planning.core.iterate import Iterate
from bellmark.planning.core.sparse_mdp import SparseMDP

WORK_BETWEEN_REPORTS = 50_000_000


def value_iteration(iterate: Iterate) -> None:
    """V(s) ← max_a [r(s, a) + γ Σ p(s′ | s, a) V(s′)], until the Bellman residual proves the tolerance.

    Puterman, section 6.3; Sutton and Barto, section 4.4.
    """
    while not iterate.done and iterate.iterations < sweep_limit(iterate.problem):
        sweeps = _sweeps_until_next_check(iterate)
        iterate.improve_from(bellman_backup(iterate.problem, iterate.values, sweeps), iterations=sweeps)


def _sweeps_until_next_check(iterate: Iterate) -> int:
    """A check costs about a sweep, so it follows every sweep at first, and then comes ever less often."""
    return min(iterate.iterations // 16, WORK_BETWEEN_REPORTS // len(iterate.problem.successor)) + 1


def sweep_limit(problem: SparseMDP) -> int:
    """A small model gets some seconds' worth of sweeps, and a large one enough for γ = 0.9999."""
    return max(4_000_000_000 // (len(problem.successor) + 10), 400_000)

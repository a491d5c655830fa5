"""Run a method until the bound is proved, and choose a policy that earns it."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bellmark._util.arrays import EPS, Flags, Floats, Indices
from bellmark.errors import UnprovenError
from bellmark.planning.core.certificate import prove
from bellmark.planning.core.iterate import Iterate, Progress
from bellmark.planning.core.residuals import compute_advantages
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.core.structure import Structure
from bellmark.planning.graph.attractor import attractor_policy, descend
from bellmark.planning.graph.incoming import incoming, steps_to
from bellmark.planning.graph.ties import has_plateau, near_best_pairs
from bellmark.planning.methods.auto import automatic

DEFAULT_TOL = 1e-6
RELATIVE_TOL = 1e-9


@dataclass(frozen=True)
class SolveOptions:
    """What the caller wants of a solve. Without `tol`, the default may be relaxed where rounding forces it."""

    tol: float | None = None
    method: Callable[[Iterate], None] = automatic
    name: str | None = None
    progress: Progress | None = None

    @property
    def tolerance(self) -> float:
        return self.tol or DEFAULT_TOL

    def allowed(self, scale: float) -> float:
        return self.tol or max(DEFAULT_TOL, RELATIVE_TOL * scale)

    def require_bound(self, bound: float, scale: float) -> None:
        if bound <= self.allowed(scale):
            return
        proved = f"the best that could be proved is {bound:.3g}" if bound < np.inf else "no bound could be proved"
        remedies = ["the automatic method"] * (self.name is not None) + [f"tol={2 * bound:.1g}"] * bool(bound < np.inf)
        raise UnprovenError(
            f"The error could not be brought below {self.allowed(scale):.3g}; {proved}. "
            f"Try {' or '.join(remedies) or 'a gamma below 1, as episodes may be too long for floating point'}.",
            bound,
        )


class RawSolution(NamedTuple):
    values: Floats
    choice: Indices  # a pair per state
    bound: float
    method: str
    iterations: int
    tied: Flags | None = None  # pairs that the proof covers as well as `choice`, where that was worked out


type SecondProof = Callable[[SparseMDP, RawSolution, SolveOptions], RawSolution]


def solve_certified(
    problem: SparseMDP,
    options: SolveOptions,
    structure: Structure | None = None,
    second_proof: SecondProof | None = None,
) -> RawSolution:
    """At γ = 1, every state with a pair must be able to end the episode, and every cycle must lose.

    `second_proof` is given the answer if residuals do not prove it, and may return a better one.
    """
    iterate = Iterate(problem, options.tolerance, options.progress, structure)
    # Where all rewards are smaller than the tolerance, values of 0 would be right, but would point nowhere.
    tolerance = iterate.tol = min(options.tolerance, 1e-3 * iterate.residual_radius or np.inf)
    iterate.method = options.name or iterate.method
    options.method(iterate)
    if flat := has_plateau(iterate):
        # Tied actions must differ by less than a policy can afford to lose at every step.
        iterate.tol = tolerance * (1 - problem.gamma or 1) / 4
        options.method(iterate)
    iterate.tol, values = options.tolerance, iterate.centred_values()
    scale = float(np.abs(values).max())
    slack = _slack(iterate, scale) if flat else 0.0
    bound = prove(iterate, slack, options.allowed(scale)) + (2 * EPS * scale if iterate.residual_midpoint else 0.0)
    answer = RawSolution(values, iterate.choice, bound, iterate.method, iterate.iterations)
    if flat:
        answer = answer._replace(tied=_break_ties(iterate, slack, values))
    may_refine = iterate.exhausted
    if options.name and not may_refine:  # the method that was asked for gave up
        second_proof = None
    # With no bound at all, episodes are too long, and more digits seldom help.
    if second_proof and bound == np.inf:
        answer, second_proof = _tighter(answer, second_proof(problem, answer, options)), None
        may_refine &= answer.bound > options.allowed(scale)
    if may_refine and answer.bound > options.tolerance:
        answer = _tighter(answer, _refined(problem, answer, flat, options))
    if second_proof and answer.bound > options.allowed(scale):
        answer = _tighter(answer, second_proof(problem, answer, options))
    options.require_bound(answer.bound, scale)
    return answer._replace(bound=min(answer.bound + _decimal_allowance(problem.gamma, scale), options.allowed(scale)))


def _tighter(first: RawSolution, second: RawSolution) -> RawSolution:
    return second if second.bound < first.bound else first


def updated_values(problem: SparseMDP, earlier: Floats, tol: float) -> Floats:
    """The optimal values at γ < 1, starting from those of a problem that was nearly the same. No policy is chosen."""
    iterate = Iterate(problem, tol)
    iterate.improve_from(problem.padded(earlier * iterate.acting))
    automatic(iterate)
    SolveOptions(tol).require_bound(prove(iterate, 0.0, tol), iterate.scale)
    return iterate.centred_values()


def _refined(problem: SparseMDP, rough: RawSolution, flat: bool, options: SolveOptions) -> RawSolution:
    """Find the digits beyond the precision of the values: with the advantages as rewards, the values are V* − V.

    Rounded up they bound it from above, and rounded down the policy's from below. Each rounding error then counts as
    often as its pair is used, and not at every step.
    """
    advantages, errors = compute_advantages(problem, problem.padded(rough.values))
    scale = float(np.abs(rough.values).max())

    def solved(shaped: SparseMDP) -> Iterate:
        iterate = Iterate(shaped, options.tolerance / 8, options.progress)
        iterate.method, iterate.structure.has_distances = rough.method, False  # what is left is mere rounding
        options.method(iterate)
        return iterate

    upper = solved(problem.with_rewards(advantages + errors))
    top = upper.centred_values() + prove(upper, 0.0, options.allowed(scale))
    if flat:
        _break_ties(upper, _slack(upper, 0.0), rough.values)
    lower = solved(problem.with_rewards(advantages - errors).policy_chain(upper.choice))
    bottom = lower.centred_values() - prove(lower, 0.0, options.allowed(scale))
    if not np.isfinite(width := float(np.max(top - bottom))):
        return rough
    values = rough.values + (top + bottom) / 2 * upper.acting
    return rough._replace(values=values, choice=upper.choice, bound=width / 2 + 2 * EPS * scale, tied=None)


def _break_ties(iterate: Iterate, slack: float, values: Floats) -> Flags:
    """Point the choices to the best states, or at γ = 1 to the end, along pairs within `slack`. Returns those."""
    problem, structure = iterate.problem, iterate.structure
    tied = near_best_pairs(iterate, slack)
    if problem.gamma < 1:
        attractor_policy(problem, tied, np.argsort(-values), iterate.choice)
    elif (allowed := tied & structure.on_cycle).any():
        goals = problem.owners_of(structure.endings[0], allowed) | structure.is_alone
        descend(problem, allowed, steps_to(incoming(problem, allowed), allowed, goals), iterate.choice)
    return tied


def _slack(iterate: Iterate, scale: float) -> float:
    """How far below the best an action may seem and yet be the best, as far as the bound can afford."""
    tie_width, one_minus_gamma = 2 * iterate.residual_radius + 4 * EPS * scale, 1 - iterate.problem.gamma
    return min(tie_width / one_minus_gamma, iterate.tol * one_minus_gamma / 2) if one_minus_gamma else tie_width


def _decimal_allowance(gamma: float, scale: float) -> float:
    """What the values would differ by if γ were the decimal that was typed, and not the float nearest to it."""
    return float(abs(Fraction(repr(gamma)) - Fraction(gamma))) * scale / (1 - gamma) * 1.01 if gamma < 1 else 0.0

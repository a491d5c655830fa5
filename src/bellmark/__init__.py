"""Solve a decision process exactly, learn it by trial and error, and see how far the learner is from the optimum."""

import re
from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from bellmark.agents.double_q_learning import DoubleQLearning as DoubleQLearning
    from bellmark.agents.dqn import DQN as DQN
    from bellmark.agents.dyna_q import DynaQ as DynaQ
    from bellmark.agents.expected_sarsa import ExpectedSarsa as ExpectedSarsa
    from bellmark.agents.exploration import EpsilonGreedy as EpsilonGreedy
    from bellmark.agents.exploration import ExplorationBonus as ExplorationBonus
    from bellmark.agents.exploration import Softmax as Softmax
    from bellmark.agents.linear import LinearQ as LinearQ
    from bellmark.agents.linear import LinearSarsa as LinearSarsa
    from bellmark.agents.model_based import ModelBased as ModelBased
    from bellmark.agents.monte_carlo import MonteCarlo as MonteCarlo
    from bellmark.agents.monte_carlo import MonteCarloPrediction as MonteCarloPrediction
    from bellmark.agents.q_learning import QLambda as QLambda
    from bellmark.agents.q_learning import QLearning as QLearning
    from bellmark.agents.sarsa import Sarsa as Sarsa
    from bellmark.agents.sarsa import SarsaLambda as SarsaLambda
    from bellmark.agents.sarsa_prediction import SarsaPrediction as SarsaPrediction
    from bellmark.agents.schedules import ExponentialDecay as ExponentialDecay
    from bellmark.agents.schedules import HarmonicDecay as HarmonicDecay
    from bellmark.agents.schedules import LinearDecay as LinearDecay
    from bellmark.agents.td_prediction import TD as TD
    from bellmark.agents.td_prediction import TDLambda as TDLambda
    from bellmark.envs.adapters import to_gymnasium as to_gymnasium
    from bellmark.errors import BellmarkError as BellmarkError
    from bellmark.errors import DivergenceError as DivergenceError
    from bellmark.errors import UnprovenError as UnprovenError
    from bellmark.features.spec import TileCoding as TileCoding
    from bellmark.files.checkpoints import Checkpoint as Checkpoint
    from bellmark.files.log_files import read_log as read_log
    from bellmark.files.model_files import read_model as read_model
    from bellmark.files.policy_files import read_policy as read_policy
    from bellmark.files.saving import load as load
    from bellmark.files.saving import save as save
    from bellmark.files.study_files import read_study as read_study
    from bellmark.kernels.step import Step as Step
    from bellmark.model.mdp import MDP as MDP
    from bellmark.model.policy import Policy as Policy
    from bellmark.model.simulator import Simulator as Simulator
    from bellmark.offline.advice import Advice as Advice
    from bellmark.offline.estimate import estimate as estimate
    from bellmark.planning.policy_extraction import extract_policy as extract_policy
    from bellmark.planning.results import Evaluation as Evaluation
    from bellmark.planning.results import Solution as Solution
    from bellmark.planning.sensitivity import Sensitivity as Sensitivity
    from bellmark.planning.sensitivity import break_even as break_even
    from bellmark.planning.sensitivity import regrets as regrets
    from bellmark.planning.solve import solve as solve
    from bellmark.rollouts.evaluate import evaluate as evaluate
    from bellmark.rollouts.runner import SampledEvaluation as SampledEvaluation
    from bellmark.runs.run import Run as Run
    from bellmark.runs.update import Update as Update
    from bellmark.studies.comparing import compare as compare
    from bellmark.studies.study import Study as Study
    from bellmark.training.learner import Learner as Learner
    from bellmark.training.learner import learn as learn
    from bellmark.training.learner import resume as resume
    from bellmark.views.explanations import explain as explain
    from bellmark.views.figures.plotting import plot as plot
    from bellmark.views.study_page import report as report
    from bellmark.worlds.registry import world as world
else:
    # The lines above are the one list of public names. Each runs on first use, so that a command pays only for the
    # libraries that it needs.
    _HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+) as", __loader__.get_source(__name__))}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        from bellmark._util.calls import checked_call
        from bellmark.errors import suggestion

        if name not in _HOMES:
            raise AttributeError(f"module 'bellmark' has no attribute {name!r}. {suggestion(name, __all__)}")
        found = getattr(import_module(_HOMES[name]), name)
        if isinstance(found, FunctionType):
            found = checked_call(found)
            found.__module__ = __name__  # where pickle has to look for it
        return globals().setdefault(name, found)

    def __dir__():
        return __all__

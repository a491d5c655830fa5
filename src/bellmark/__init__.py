"""Solve a decision process exactly, learn it by trial and error, and see how far the learner is from the optimum."""

import re
from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from bellmark.envs.models import to_gymnasium as to_gymnasium
    from bellmark.files.checkpoints import Checkpoint as Checkpoint
    from bellmark.files.logs import read_log as read_log
    from bellmark.files.models import read_model as read_model
    from bellmark.files.policies import read_policy as read_policy
    from bellmark.files.saving import load as load
    from bellmark.files.saving import save as save
    from bellmark.files.studies import read_study as read_study
    from bellmark.learning.agents.exploration import EpsilonGreedy as EpsilonGreedy
    from bellmark.learning.agents.exploration import ExplorationBonus as ExplorationBonus
    from bellmark.learning.agents.exploration import Softmax as Softmax
    from bellmark.learning.agents.features import TileCoding as TileCoding
    from bellmark.learning.agents.linear import LinearQ as LinearQ
    from bellmark.learning.agents.linear import LinearSarsa as LinearSarsa
    from bellmark.learning.agents.predictors import TD as TD
    from bellmark.learning.agents.predictors import MonteCarloPrediction as MonteCarloPrediction
    from bellmark.learning.agents.predictors import SarsaPrediction as SarsaPrediction
    from bellmark.learning.agents.predictors import TDLambda as TDLambda
    from bellmark.learning.agents.schedules import ExponentialDecay as ExponentialDecay
    from bellmark.learning.agents.schedules import HarmonicDecay as HarmonicDecay
    from bellmark.learning.agents.schedules import LinearDecay as LinearDecay
    from bellmark.learning.agents.tabular import DoubleQLearning as DoubleQLearning
    from bellmark.learning.agents.tabular import DynaQ as DynaQ
    from bellmark.learning.agents.tabular import ExpectedSarsa as ExpectedSarsa
    from bellmark.learning.agents.tabular import ModelBased as ModelBased
    from bellmark.learning.agents.tabular import MonteCarlo as MonteCarlo
    from bellmark.learning.agents.tabular import QLambda as QLambda
    from bellmark.learning.agents.tabular import QLearning as QLearning
    from bellmark.learning.agents.tabular import Sarsa as Sarsa
    from bellmark.learning.agents.tabular import SarsaLambda as SarsaLambda
    from bellmark.learning.dqn import DQN as DQN
    from bellmark.learning.episodes import SampledEvaluation as SampledEvaluation
    from bellmark.learning.estimation.advice import Advice as Advice
    from bellmark.learning.estimation.estimator import estimate as estimate
    from bellmark.learning.evaluation import evaluate as evaluate
    from bellmark.learning.kernels.targets import Step as Step
    from bellmark.learning.learner import Learner as Learner
    from bellmark.learning.learner import learn as learn
    from bellmark.learning.learner import resume as resume
    from bellmark.learning.results.runs import Run as Run
    from bellmark.learning.results.updates import Update as Update
    from bellmark.model.errors import BellmarkError as BellmarkError
    from bellmark.model.errors import DivergenceError as DivergenceError
    from bellmark.model.errors import UnprovenError as UnprovenError
    from bellmark.model.mdp import MDP as MDP
    from bellmark.model.policy import Policy as Policy
    from bellmark.model.simulator import Simulator as Simulator
    from bellmark.planning.extraction import extract_policy as extract_policy
    from bellmark.planning.results import Evaluation as Evaluation
    from bellmark.planning.results import Solution as Solution
    from bellmark.planning.sensitivity import Sensitivity as Sensitivity
    from bellmark.planning.sensitivity import break_even as break_even
    from bellmark.planning.sensitivity import regrets as regrets
    from bellmark.planning.solver import solve as solve
    from bellmark.studies.comparing import compare as compare
    from bellmark.studies.results import Study as Study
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
        from bellmark.model.arguments import checked
        from bellmark.model.errors import suggestion

        if name not in _HOMES:
            raise AttributeError(f"module 'bellmark' has no attribute {name!r}. {suggestion(name, __all__)}")
        found = getattr(import_module(_HOMES[name]), name)
        if isinstance(found, FunctionType):
            found = checked(found)
            found.__module__ = __name__  # where pickle has to look for it
        return globals().setdefault(name, found)

    def __dir__():
        return __all__

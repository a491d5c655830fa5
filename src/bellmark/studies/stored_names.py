"""The names under which our classes enter a fingerprint. They never change, so that moving a class loses no study."""

_BY_MODULE = {
    "envs.models": "ModelEnv SimulatorEnv",
    "envs.scenes": "ChaseScene Scene",
    "learning.agents.exploration": "EpsilonGreedy ExplorationBonus Softmax",
    "learning.agents.features": "TileCoding",
    "learning.agents.linear": "LinearQ LinearSarsa",
    "learning.agents.predictors": "MonteCarloPrediction SarsaPrediction TD TDLambda",
    "learning.agents.schedules": "ExponentialDecay HarmonicDecay LinearDecay",
    "learning.agents.tabular": "DoubleQLearning DynaQ ExpectedSarsa ModelBased MonteCarlo QLambda QLearning Sarsa "
    "SarsaLambda",
    "learning.dqn": "DQN",
    "learning.kernels.targets": "Step",
    "learning.results.linear_runs": "LinearRun",
    "learning.results.table_runs": "TableRun",
    "learning.sources.spaces": "Space",
    "model.action_sets": "ActionSets",
    "model.dynamics": "Dynamics",
    "model.labels": "Cells Labels Vectors",
    "model.mdp": "Board MDP",
    "model.policy": "Policy",
    "model.simulator": "Simulator",
    "planning.extraction": "GreedyPolicy",
    "planning.results": "Evaluation Solution",
    "worlds.chase": "CatAndMouse Chase",
}
_NAMES = {name: [f"bellmark.{module}", name] for module, names in _BY_MODULE.items() for name in names.split()} | {
    "SplitMix64": ["bellmark.model.randomness", "Stream"],
    "StudyProblem": ["bellmark.studies.problems", "Problem"],
}


def stored_name(module: str, name: str) -> list[str]:
    """A class or function of ours that is not listed goes by its name alone."""
    return _NAMES.get(name, ["bellmark", name]) if str(module).startswith("bellmark.") else [module, name]


def stored_entry_point(entry_point: str) -> str:
    """Gymnasium keeps in an environment's spec where it was made."""
    return entry_point.replace("bellmark.envs.adapters:", "bellmark.envs.models:")

"""DDPG updates on batches of 32, with 2 inputs, 3 actions, an actor of 10 units and a critic of 30, on one thread."""

import json

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DDPG
from stable_baselines3.common.logger import Logger
from timing import best_rate


class Noise(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (2,)), gymnasium.spaces.Box(-1, 1, (3,))

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(np.sum(action)), False, False, {}


torch.set_num_threads(1)
networks = {"net_arch": {"pi": [10], "qf": [30]}, "optimizer_kwargs": {"fused": True}}
model = DDPG("MlpPolicy", Noise(), buffer_size=2000, learning_starts=2000, policy_kwargs=networks, device="cpu")
model.learn(2000).set_logger(Logger(None, []))
print(json.dumps({"Stable-Baselines3": best_rate(lambda: model.train(200, 32), 200)}))

"""Fits the numbers of Sources/Matcher/Weights.swift. `scores` repeats the formula of Comparison.swift."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .matcher import Matcher
from .print_sets import MINEX

Numbers = NDArray[np.float32]

CLEAN_VIEWS: list[str] = ["whole", "375 dpi", "256 x 180", "160 x 340", "192 x 270 at 375 dpi"]
DIRTY_VIEWS: list[str] = ["frame and dirt", "latent print"]
# Which impressions are enrolled.
FULL: list[list[int]] = [[0, 1, 2, 3, 4], [3, 4, 5, 6, 7], [0, 1, 5, 6, 7]]
# The first steps of an enrollment, and a finger that never moved. These cannot show which minutiae are dirt.
THIN: list[list[int]] = [[0], [2, 6], [4] * 5]
FEATURES: int = 16
STEPS: int = 25
RIDGE: float = 3


@dataclass
class Example:
    is_owner: bool
    weight: float
    # The circumstances, and then each term's kind, share and features.
    values: Numbers


def gather(matcher: Matcher, name: str) -> list[Example]:
    """Owners' comparisons, the strangers' that score best today, and a sample that stands for the others."""
    chance = random.Random(1)
    examples: list[Example] = []

    def add(finger: int, touch: int, is_owner: bool, weight: float) -> None:
        values: Numbers = np.array(matcher.ask("terms", finger, touch), np.float32) / np.float32(1000)
        if len(values):
            examples.append(Example(is_owner, weight, values))

    def add_strangers(finger: int, others: list[int], weight: float) -> None:
        touches: list[int] = chance.sample(others, 60)
        scores: list[float] = [float(score) for score in matcher.ask("score", finger, *touches)]
        ranked: list[int] = [touch for _, touch in sorted(zip(scores, touches, strict=True), reverse=True)]
        for touch in ranked[:5]:
            add(finger, touch, False, 6 * weight)
        add(finger, chance.choice(ranked[5:]), False, 6 * weight * len(ranked[5:]))

    if name == MINEX:
        cards: list[int] = [finger[0] for finger in matcher.touches(MINEX)]
        for card in cards:
            add_strangers(matcher.finger([card] * chance.choice([1, 5])), [c for c in cards if c != card], 1)
        return examples
    for view in CLEAN_VIEWS + DIRTY_VIEWS:
        fingers: list[list[int]] = matcher.touches(name, view)
        for own in fingers:
            others: list[int] = [touch for finger in fingers if finger != own for touch in finger]
            for chosen in FULL + THIN if view in CLEAN_VIEWS else FULL:
                finger: int = matcher.finger(own[i] for i in chosen)
                weight: float = (2 if view == "whole" else 1) * (1 if chosen in FULL else 0.4)
                for unseen in sorted(set(range(len(own))) - set(chosen))[:3]:
                    add(finger, own[unseen], True, weight)
                add_strangers(finger, others, weight)
    return examples


def _softplus(values: Numbers) -> Numbers:
    return np.logaddexp(np.float32(0), values)


def _logistic(values: Numbers) -> Numbers:
    result: Numbers = (1 + np.tanh(values / 2)) / 2
    return result


class _Regression:
    """Its weights are those of each kind of term, then those of the circumstances, and last the gain."""

    def __init__(self, examples: list[Example]) -> None:
        terms: Numbers = np.concatenate(
            [example.values[4:].reshape(-1, FEATURES + 2) for example in examples]
        )
        counts: list[int] = [len(example.values[4:]) // (FEATURES + 2) for example in examples]
        owners = np.repeat(np.arange(len(examples)), counts)
        # For each kind: its terms' shares, their features by column, and the example that each belongs to.
        self.kinds = [
            (terms[rows, 1], terms[rows, 2:].T.copy(), owners[rows])
            for rows in (terms[:, 0] == k for k in range(3))
        ]
        self.circumstances: Numbers = np.stack([example.values[:4] for example in examples])
        self.is_owner = np.array([example.is_owner for example in examples])
        self.importance = np.array([example.weight for example in examples])

    def scores(self, weights: Numbers) -> tuple[Numbers, Numbers]:
        """Each example's score, and how it changes with each weight."""
        amounts, slopes, count = [], [], len(self.is_owner)
        for (share, features, owner), own in zip(
            self.kinds, np.split(weights[: 3 * FEATURES], 3), strict=True
        ):
            sums: Numbers = own @ features
            amounts.append(np.bincount(owner, share * _softplus(sums), count))
            slopes.append(
                np.stack([np.bincount(owner, row, count) for row in features * (share * _logistic(sums))])
            )
        agreement, total = amounts[0], amounts[0] + amounts[1] + amounts[2] + 1
        purity = ((agreement + 1) / total) ** 1.5
        main = weights[-1] * purity * agreement
        by_conflict = -1.5 * main / total
        by_agreement = weights[-1] * purity + 1.5 * main / (agreement + 1) + by_conflict
        parts = [slopes[0] * by_agreement, slopes[1] * by_conflict, slopes[2] * by_conflict]
        jacobian = np.concatenate([*parts, self.circumstances.T, [purity * agreement]])
        return main + self.circumstances @ weights[-5:-1], jacobian

    def judge(self, weights: Numbers) -> tuple[float, Numbers, Numbers]:
        """The loss, its gradient, and an estimate of its second derivatives."""
        score, jacobian = self.scores(weights)
        error: Numbers = np.where(self.is_owner, 2 - score, score)
        # An owner's touch that is hopeless counts little, so that it does not bend the weights.
        relief: Numbers = np.where(self.is_owner, error - 5, -50)
        loss = self.importance @ (_softplus(error) - 0.85 * _softplus(relief))
        slope = (
            self.importance * (_logistic(error) - 0.85 * _logistic(relief)) * np.where(self.is_owner, -1, 1)
        )
        bend = self.importance * _logistic(error) * _logistic(-error)
        # Small weights are preferred, but for the constants, the circumstances and the gain.
        pull = np.array(3 * [0, *[RIDGE] * (FEATURES - 1)] + 5 * [0])
        curvature = (jacobian * bend) @ jacobian.T + np.diag(2 * pull)
        return float(loss + pull @ weights**2), jacobian @ slope + 2 * pull * weights, curvature


def fit(examples: list[Example]) -> dict[str, list[float]]:
    """Logistic regression by the method of Levenberg and Marquardt."""
    regression = _Regression(examples)
    weights: Numbers = np.zeros(3 * FEATURES + 5, np.float32)
    weights[[0, FEATURES, 2 * FEATURES, 3 * FEATURES, -1]] = -2, -3, -3, -9, 6
    loss, gradient, curvature = regression.judge(weights)
    damping: float = 1000
    for _ in range(STEPS):
        step = np.linalg.solve(curvature + damping * np.eye(len(weights)), gradient).astype(np.float32)
        trial: tuple[float, Numbers, Numbers] = regression.judge(weights - step)
        if trial[0] < loss:
            weights, (loss, gradient, curvature), damping = weights - step, trial, damping / 3
        else:
            damping *= 5
    names: list[str] = ["pair", "onlyInMosaic", "onlyInProbe", "circumstances", "gain"]
    groups = np.split(weights, [FEATURES, 2 * FEATURES, 3 * FEATURES, 3 * FEATURES + 4])
    return {
        name: [round(float(each), 3) + 0 for each in group] for name, group in zip(names, groups, strict=True)
    }


def scores(weights: dict[str, list[float]], examples: list[Example]) -> Numbers:
    flat: Numbers = np.array([weight for group in weights.values() for weight in group], np.float32)
    return _Regression(examples).scores(flat)[0]

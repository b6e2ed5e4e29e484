"""Networks from fitted scikit-learn objects. Nothing here imports scikit-learn."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import Gain, Product, Shift, Step, assemble, dense, named_step
from hwneuron.reference.network import Network


def from_scikit(model: Any) -> Network:
    """An MLP, alone or after scalers in a pipeline, or the best one of a parameter search."""
    steps, kind = _steps(model)
    return replace(assemble(steps), **kind)


def _steps(model: Any) -> tuple[list[Step], dict[str, Any]]:
    """The model's steps, and the network's fields that say what its outputs mean."""
    kind = type(model).__name__
    if model is None or isinstance(model, str):  # a pipeline's "passthrough"
        return [], {}
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if kind == "Pipeline":
        parts = [_steps(part) for _, part in model.steps]
        return [step for steps, _ in parts for step in steps], parts[-1][1]
    if not hasattr(model, "n_features_in_"):
        raise HwNeuronError(f"this {kind} is not fitted; call its fit method first")
    if kind in ("MLPClassifier", "MLPRegressor"):
        return _perceptron(model)
    if kind == "TransformedTargetRegressor":
        undone = [_inverse(step) for step in reversed(_scaling(model.transformer_))]
        return [*_steps(model.regressor_)[0], *undone], {"regression": True}
    if kind == "PCA":
        gain = model.explained_variance_**-0.5 if model.whiten else 1.0
        return [Shift(-model.mean_), Product(model.components_.T, "pca"), Gain(gain)], {}
    return [*_scaling(model)], {}


def _perceptron(model: Any) -> tuple[list[Step], dict[str, Any]]:
    if model.out_activation_ == "exp":
        raise HwNeuronError("an MLP with a Poisson loss ends in exp, which is not supported")
    functions = [*[model.activation] * (len(model.coefs_) - 1), model.out_activation_]
    steps: list[Step] = []
    for weights, biases, function in zip(model.coefs_, model.intercepts_, functions, strict=True):
        steps += [*dense(weights, biases, ""), named_step(function)]
    multilabel = model.out_activation_ == "logistic" and model.n_outputs_ > 1
    if not hasattr(model, "classes_"):
        return steps, {"regression": True}
    return steps, {} if multilabel else {"classes": model.classes_.tolist()}


def _scaling(scaler: Any) -> list[Shift | Gain]:
    kind = type(scaler).__name__
    if getattr(scaler, "clip", False):
        raise HwNeuronError(f"a {kind} with clip=True is not supported; fit it with clip=False")
    if kind == "MinMaxScaler":
        return [Gain(scaler.scale_), Shift(scaler.min_)]
    if kind not in ("StandardScaler", "RobustScaler", "MaxAbsScaler"):
        raise HwNeuronError(
            f"{kind} is not supported: hwneuron takes MLPClassifier and MLPRegressor, after any of "
            "StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler and PCA"
        )
    centre = (
        scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    )
    return [
        Shift(0.0 if centre is None else -centre),
        Gain(1.0 if scaler.scale_ is None else 1 / scaler.scale_),
    ]


def _inverse(step: Shift | Gain) -> Step:
    values = np.asarray(step.values)
    return Shift(-values) if isinstance(step, Shift) else Gain(1 / values)

"""The targets that users hold."""

from dataclasses import dataclass
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from hwneuron.api.mac import Mac
from hwneuron.api.result import Reportable
from hwneuron.design.mac import MacSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit, targets
from hwneuron.hardware.targets import target_names
from hwneuron.report.document import Report
from hwneuron.report.targets import list_report, target_report

__all__ = ["Catalogue", "Target", "catalogue", "load_target", "target_names"]

AnyFormat = Format | str | None


class Target(targets.Target, frozen=True):
    """A chip's arithmetic, organisation and capacity, as its TOML file gives them."""

    def formats(
        self,
        *,
        input: AnyFormat = None,
        weight: AnyFormat = None,
        bias: AnyFormat = None,
        output: AnyFormat = None,
    ) -> dict[str, Any]:
        """The keyword arguments that give `hn.Mac` this target's arithmetic.

        The input defaults to a fraction of the target's usual width, such as Q15, and the others
        to the input's format. The output takes the target's rounding and overflow.
        """
        usual = Format(bits := fit.default_bits(self), bits - 1)
        first = Format.parse(input or usual)
        if weight is None and input is None:
            weight = Format(bits := fit.default_bits(self, "weight"), bits - 1)
        given = {"input": first, "weight": weight, "bias": bias, "output": output}
        chosen: dict[str, Any] = {name: Format.parse(fmt or first) for name, fmt in given.items()}
        for signal, fmt in chosen.items():
            fit.check_format(self, signal, fmt)
        probe = MacSpec([[0]], [0], **chosen)  # type: ignore[arg-type]
        spec = fit.constrain_mac(self, probe, calibrated=False)
        return {name: getattr(spec, name) for name in (*chosen, "product", "accumulator", "lanes")}

    def mac(self, w_raw: ArrayLike, b_raw: ArrayLike | None = None, **formats: AnyFormat) -> Mac:
        """One dense layer in this target's arithmetic. `formats` are as for the method above."""
        return Mac(w_raw, b_raw, **self.formats(**formats))

    def report(self) -> Report:
        return target_report(self)

    def as_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def __str__(self) -> str:
        return str(self.report())

    def __repr__(self) -> str:
        return f"<Target {self.name}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def load_target(source: StrPath | targets.Target) -> Target:
    """A built-in target by its name, or a user's by the path of its .toml file."""
    return Target(**msgspec.structs.asdict(targets.load_target(source)))


@dataclass(frozen=True)
class Catalogue(Reportable):
    """Several targets as one table, or one in full."""

    targets: tuple[Target, ...]

    def report(self) -> Report:
        return self.targets[0].report() if len(self.targets) == 1 else list_report(self.targets)

    def as_dict(self) -> dict[str, Any]:
        each = [target.as_dict() for target in self.targets]
        return each[0] if len(each) == 1 else {"targets": each}


def catalogue(*sources: StrPath) -> Catalogue:
    """The given targets, or every built-in one."""
    return Catalogue(tuple(map(load_target, sources or target_names())))


def target_text(name: str) -> str:
    """A built-in target's file."""
    if name.lower() not in target_names():
        raise HwNeuronError(f"only a built-in target's file is printed, and {name!r} is not one")
    return (targets.CATALOGUE / f"{name.lower()}.toml").read_text(encoding="utf-8")

"""A measured figure beside its target."""

import operator
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

_RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}

type Bound = tuple[str, float]  # such as ("<=", 250)


@dataclass(frozen=True)
class Reading:
    name: str
    value: float
    form: str  # how to print the value and its bounds, such as "{:.0f} ms"
    target: Bound | None = None
    aim: Bound | None = None  # reported like a target, but missing it fails nothing
    runs: tuple[float, ...] = ()  # of which `value` is the median

    @classmethod
    def of_runs(
        cls,
        name: str,
        runs: Iterable[float],
        form: str,
        target: Bound | None = None,
        aim: Bound | None = None,
    ) -> "Reading":
        """The median of repeated runs, which is printed with their range."""
        runs = tuple(runs)
        return cls(name, statistics.median(runs), form, target, aim, runs)

    @property
    def missed(self) -> bool:
        return self.target is not None and not self._meets(self.target)

    def __str__(self) -> str:
        verdicts = [
            f"{'pass' if self._meets(bound) else 'MISS'}  {kind} {bound[0]} {self.form.format(bound[1])}"
            for kind, bound in (("target", self.target), ("aim", self.aim))
            if bound
        ]
        if self.runs:
            least, most = (self.form.format(each(self.runs)) for each in (min, max))
            verdicts.append(f"median of {len(self.runs)}, from {least} to {most}")
        return f"{self.name:<66}{self.form.format(self.value):>11}  {'; '.join(verdicts)}".rstrip()

    def _meets(self, bound: Bound) -> bool:
        return bool(_RELATIONS[bound[0]](self.value, bound[1]))
